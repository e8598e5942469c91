#include "gateway/credentials/secret.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include <fmt/core.h>
#include <sodium.h>

#include "audit/encoding/encoding.h"
#include "audit/encoding/sodium.h"
#include "grammar/text/diagnostic.h"
#include "policy/net/percent.h"

namespace postern::gateway {
namespace {

constexpr auto token_prefixes = std::to_array<std::string_view>(
    {// Model providers.
     "sk-", "sk-ant-", "sk-ant-api03-", "sk-ant-admin01-", "sk-ant-oat01-", "sk-ant-ort01-", "sk-proj-", "sk-svcacct-",
     "sk-admin-", "sk-or-v1-", "AIza", "ya29.", "hf_", "gsk_", "xai-", "pplx-", "r8_",
     // Code and packages.
     "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "gldt-", "glrt-", "glcbt-", "ATATT", "ATCTT",
     "npm_", "pypi-", "rubygems_", "dckr_pat_",
     // Payments, messages and clouds.
     "sk_live_", "sk_test_", "rk_live_", "rk_test_", "pk_live_", "pk_test_", "whsec_", "shpat_", "xoxb-", "xoxp-",
     "xoxa-", "xapp-", "SG.", "AKIA", "ASIA", "dop_v1_", "hvs.", "dapi", "lin_api_", "ntn_", "sntrys_", "sntryu_",
     // A JSON web token.
     "eyJ"});

constexpr std::string_view alphanumerics = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::string_view digits_and_capitals = alphanumerics.substr(0, 36);
// A narrow alphabet needs more characters to be as hard to guess.
constexpr std::size_t min_narrow_characters = 16;

char random_of(std::string_view alphabet) {
  audit::start_sodium();
  return alphabet[::randombytes_uniform(static_cast<std::uint32_t>(alphabet.size()))];
}

struct Shape {
  std::string_view alphabet;
  std::string_view separators;  // They stay where they are.
  std::size_t min_drawn = min_narrow_characters;

  bool keeps(char c) const { return separators.find(c) != std::string_view::npos; }
  bool leaves_enough_of(std::string_view text) const {
    return text.size() - std::ranges::count_if(text, [&](char c) { return keeps(c); }) >= min_drawn;
  }
  bool spells(std::string_view text) const {
    return std::ranges::all_of(text, [&](char c) { return keeps(c) || alphabet.find(c) != std::string_view::npos; });
  }
};

// Clients split `USER:PASSWORD` at its colon and a token at its dots, and check that a UUID or a hex key is one.
Shape shape_of(std::string_view rest, bool has_prefix) {
  for (const Shape& narrow : {Shape{"0123456789abcdef", "-"}, Shape{digits_and_capitals, ""}}) {
    if (narrow.spells(rest) && narrow.leaves_enough_of(rest)) return narrow;
  }
  const Shape wide{alphanumerics, has_prefix ? ":." : ":", min_secret_bytes};
  return wide.leaves_enough_of(rest) ? wide : Shape{alphanumerics, ""};
}

std::string placeholder_for(std::string_view value) {
  std::string placeholder(well_known_prefix(value));
  if (value.size() - placeholder.size() < min_secret_bytes) placeholder.clear();
  const std::string_view rest = value.substr(placeholder.size());
  const Shape shape = shape_of(rest, !placeholder.empty());
  for (const char c : rest) placeholder += shape.keeps(c) ? c : random_of(shape.alphabet);
  return placeholder;
}

void check_value(const std::string& name, std::string_view value) {
  const auto refuse = [&](const std::string& what, const char* help) {
    return grammar::BadValue(fmt::format("the value of the credential {} {}", name, what), help);
  };
  if (value.find_first_of("\r\n") != std::string_view::npos) {
    throw refuse("has a line break", "if it came from a file, take the line's ending off");
  }
  if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' || c > '~'; })) {
    throw refuse("has a character that is not printable ASCII", "look for a tab or a byte-order mark");
  }
  if (value.starts_with(' ') || value.ends_with(' ')) throw refuse("begins or ends with a space", "take it off");
  if (value.size() < min_secret_bytes) {
    throw refuse(fmt::format("has fewer than {} characters, too few to be told from other text", min_secret_bytes),
                 "use a longer one; or, if it is no secret, pass it with `--env`");
  }
  if (value.size() > max_secret_bytes) {
    throw refuse(fmt::format("has more than {} characters", max_secret_bytes), "a credential must fit in a header");
  }
}

// The characters that stand for `text` alone, where it begins `offset` bytes into a group of three.
std::string base64_within(std::string_view text, std::size_t offset) {
  const std::size_t first = (offset * 8 + 5) / 6;
  const std::size_t end = (offset + text.size()) * 8 / 6;
  return audit::to_base64(std::string(offset, '\0').append(text)).substr(first, end - first);
}

Swaps echoes_of(const std::string& value, const std::string& placeholder) {
  Swaps echoes;
  const auto add = [&](std::string from, std::string to) {
    if (std::ranges::find(echoes, from, &Swap::from) == echoes.end())
      echoes.push_back({std::move(from), std::move(to)});
  };
  const auto add_in_json_too = [&](const std::string& from, const std::string& to) {
    add(from, to);
    add(json_escaped(from), to);
    add(swapped(json_escaped(from), {{"/", "\\/"}}), to);
  };
  add_in_json_too(value, placeholder);
  // A server that has split `USER:PASSWORD` may quote the password alone.
  if (const std::size_t colon = placeholder.find(':');
      colon != std::string::npos && value.size() - colon > min_secret_bytes) {
    add_in_json_too(value.substr(colon + 1), placeholder.substr(colon + 1));
  }
  add(policy::percent_encoded(value), policy::percent_encoded(placeholder));
  for (std::size_t offset = 0; offset < 3; ++offset) {
    add_in_json_too(base64_within(value, offset), base64_within(placeholder, offset));
  }
  return echoes;
}

}  // namespace

Secret Secret::make(std::string name, std::string value) {
  check_value(name, value);
  std::string placeholder = placeholder_for(value);
  Swaps echoes = echoes_of(value, placeholder);
  return {std::move(name), std::move(value), std::move(placeholder), std::move(echoes)};
}

std::string_view well_known_prefix(std::string_view token) {
  std::string_view longest;
  for (const std::string_view prefix : token_prefixes) {
    if (token.starts_with(prefix) && prefix.size() > longest.size()) longest = prefix;
  }
  return longest;
}

std::string random_word(std::size_t size) {
  std::string word(size, '\0');
  std::ranges::generate(word, [] { return random_of(alphanumerics); });
  return word;
}

std::string json_escaped(std::string_view text) { return swapped(text, {{"\"", "\\\""}, {"\\", "\\\\"}}); }

}  // namespace postern::gateway
