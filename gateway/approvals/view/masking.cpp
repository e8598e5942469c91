#include "gateway/approvals/view/masking.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "gateway/evidence/secret_fields.h"
#include "grammar/text/text.h"
#include "policy/net/url.h"

namespace postern::gateway {
namespace {

constexpr auto none = std::string_view::npos;
constexpr std::string_view word_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

bool is_secret_name(std::string_view name) {
  constexpr std::array<std::string_view, 8> endings{"authorization", "passphrase", "privatekey", "secretkey",
                                                    "accesskey",     "cardnumber", "cvc",        "cvv"};
  std::string letters = grammar::lower_case(name);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return is_secret_argument("--" + letters, "value") ||
         std::ranges::any_of(endings, [&](std::string_view ending) { return letters.ends_with(ending); });
}

bool is_token(std::string_view word) {
  constexpr std::array<std::string_view, 15> starts{"ghp_", "gho_",  "ghs_",  "ghu_", "github_pat_",
                                                    "sk-",  "sk_",   "rk_",   "npm_", "glpat-",
                                                    "AKIA", "xoxb-", "xoxp-", "eyJ",  "whsec_"};
  constexpr std::size_t shortest = 20;
  return word.size() >= shortest && std::ranges::any_of(starts, [&](auto start) { return word.starts_with(start); });
}

std::size_t end_of_string(std::string_view text, std::size_t start) {
  std::size_t end = start;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end, text.size());
}

// Where the value lies in what follows a name. It never runs on into another field, which it would hide.
std::pair<std::size_t, std::size_t> value_in(std::string_view rest) {
  if (rest.starts_with('=')) return {1, std::min(rest.find_first_of("&,;\"' \t\r\n<>|$`()"), rest.size())};
  if (!rest.starts_with('"')) return {};
  const std::size_t colon = rest.find_first_not_of(" \t\r\n", 1);
  if (colon == none || rest[colon] != ':') return {};
  const std::size_t quote = rest.find_first_not_of(" \t\r\n", colon + 1);
  if (quote == none || rest[quote] != '"') return {};
  return {quote + 1, end_of_string(rest, quote + 1)};
}

std::optional<std::string> readable_form(std::string_view text) {
  const auto fields = policy::decode_form(text);
  if (!fields) return std::nullopt;
  std::string lines;
  for (const auto& [name, value] : *fields) {
    lines += grammar::printable(fmt::format("{}={}", name, masked_value(name, value))) + "\n";
  }
  return lines;
}

}  // namespace

std::string mask(std::string_view secret) { return fmt::format("<masked, {} bytes>", secret.size()); }

std::string with_secrets_masked(std::string_view text, Masked kind) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = std::max<std::size_t>(text.find_first_not_of(word_characters), 1);
    const std::string_view word = text.substr(0, length);
    text.remove_prefix(word.size());
    result += is_token(word) ? mask(word) : std::string(word);
    if (word.size() < 3 || !is_secret_name(word)) continue;
    const auto [start, end] = value_in(text);
    if (start >= end || (kind == Masked::command && has_shell_operator(text.substr(start, end - start)))) continue;
    result.append(text.substr(0, start)).append(mask(text.substr(start, end - start)));
    text.remove_prefix(end);
  }
  return result;
}

std::string masked_value(std::string_view name, std::string_view value) {
  return is_secret_name(name) ? mask(value) : with_secrets_masked(value);
}

std::string readable_body(std::string_view start, std::uint64_t size, std::string_view content_type) {
  start = start.substr(0, max_shown_body);
  constexpr std::size_t longest_character = 4;
  const std::size_t valid = grammar::find_invalid_utf8(start).value_or(start.size());
  if (size > start.size() && start.size() - valid < longest_character) start = start.substr(0, valid);
  // A stray byte must not hide a text, so only what is mostly unreadable is left out.
  const auto odd = std::ranges::count_if(start, [](char c) { return static_cast<unsigned char>(c) < '\t'; });
  if (valid < start.size() && odd * 100 > std::ssize(start)) return fmt::format("<{} bytes that are not text>", size);

  const bool is_form = grammar::lower_case(content_type).starts_with("application/x-www-form-urlencoded") &&
                       !start.starts_with('{') && !start.starts_with('[');
  const std::optional<std::string> form = is_form ? readable_form(start) : std::nullopt;
  std::string text = form ? *form : with_secrets_masked(start);
  if (size > start.size()) text += fmt::format("\n<and {} more bytes, which are not shown>", size - start.size());
  return text;
}

}  // namespace postern::gateway
