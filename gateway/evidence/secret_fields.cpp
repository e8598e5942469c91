#include "gateway/evidence/secret_fields.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "grammar/text/text.h"
#include "policy/shell/programs/paths.h"
#include "policy/shell/programs/table.h"

namespace postern::gateway {
namespace {

// Every service names its own header, so these are looked for anywhere in the name. A wrong guess hides a value.
constexpr std::array<std::string_view, 11> secret_words{"auth",   "cookie",  "credential", "jwt",   "key",      "passw",
                                                        "secret", "session", "signature",  "token", "assertion"};

bool is_authentication_header(std::string_view field) {
  if (!field.starts_with("header.") || field.ends_with("idempotency-key")) return false;
  return std::ranges::any_of(secret_words, [&](auto word) { return field.find(word) != std::string_view::npos; });
}

constexpr std::string_view blanks = " \t\n";

// Far fewer than for headers, since `--author` and `sort --key` are no secrets.
bool names_a_secret(std::string_view name) {
  constexpr std::array<std::string_view, 7> endings{"token",  "password", "passwd",    "secret",
                                                    "apikey", "api-key",  "access-key"};
  std::string lower = grammar::lower_case(name);
  std::ranges::replace(lower, '_', '-');
  return std::ranges::any_of(endings, [&](std::string_view ending) { return lower.ends_with(ending); });
}

bool is_secret_header(std::string_view previous, std::string_view word) {
  const std::size_t colon = word.find(':');
  if (colon == npos || word.find_first_of(blanks) < colon) return false;
  const std::string name = grammar::lower_case(word.substr(0, colon));
  const bool is_header =
      previous == "-H" || previous == "--header" || word.starts_with("-H") || word.starts_with("--header=");
  return name.ends_with("authorization") || (is_header && is_authentication_header("header." + name));
}

bool is_shell(std::string_view program) {
  namespace programs = policy::shell::programs;
  return programs::find_program(programs::base_name(program)) == programs::find_program("sh");
}

bool is_url_with_password(std::string_view word) {
  const std::size_t scheme_end = word.find("://");
  if (scheme_end == npos) return false;
  word.remove_prefix(scheme_end + 3);
  const std::size_t at = word.substr(0, word.find('/')).rfind('@');
  return at != npos && word.find(':') < at;
}

// Takes a word off the front of `text`, roughly as a shell would, and returns it without its quotes.
std::string take_word(std::string_view& text) {
  std::string word;
  for (char quote = 0; !text.empty(); text.remove_prefix(1)) {
    const char c = text.front();
    if (quote == 0 && std::string_view(" \t\n;|&<>()`").find(c) != npos) break;
    if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
      continue;
    }
    if (c == '\\' && quote != '\'' && text.size() > 1) text.remove_prefix(1);
    word += text.front();
  }
  return word;
}

}  // namespace

bool has_shell_operator(std::string_view text) { return text.find_first_of("$`\n;|&<>()") != npos; }

bool could_hold_command(std::string_view word) {
  const auto name_end = std::ranges::find_if(word, [](unsigned char c) { return c != '_' && std::isalnum(c) == 0; });
  const bool starts_with_assignment = name_end != word.end() && std::string_view("=+[").find(*name_end) != npos;
  return has_shell_operator(word) || (starts_with_assignment && word.find_first_of(blanks) != npos);
}

std::size_t first_place_for_script(std::span<const std::string> words) {
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word.starts_with('-') || word.starts_with('+')) {
      if (!word.starts_with("--") && word.find('c') != npos) return is_shell(words.front()) ? i + 1 : words.size();
    } else if (word.find_first_of("./") != npos && !words[i - 1].ends_with("file")) {
      break;  // A script's file, whose own options follow. Of a shell's options, only `--rcfile` and its like take one.
    }
  }
  return words.size();
}

std::string without_credentials(std::string_view text) {
  std::string result;
  std::string previous;
  while (!text.empty()) {
    const std::string_view before = text;
    std::string word = take_word(text);
    if (text.size() == before.size()) {
      if (text.front() != ' ' && text.front() != '\t') previous.clear();
      result += text.front();
      text.remove_prefix(1);
      continue;
    }
    const bool is_hidden = is_secret_argument(previous, word) && !could_hold_command(word);
    result += is_hidden ? "<credential>" : before.substr(0, before.size() - text.size());
    previous = std::move(word);
  }
  return result;
}

std::string without_query_and_login(std::string url) {
  const std::size_t colon = url.find(':');
  const std::size_t slashes = colon == npos || url.starts_with("//") ? 0 : colon + 1;
  const std::size_t host = url.compare(slashes, 2, "//") == 0 ? slashes + 2 : 0;
  const std::string authority = url.substr(host, url.find_first_of("/?#", host) - host);
  const std::size_t port = authority.starts_with('[') || authority.find('@') != npos ? npos : authority.find(':');
  const bool has_bad_port = port != npos && authority.find_first_not_of("0123456789", port + 1) != npos;
  const std::size_t at = url.rfind('@', has_bad_port ? npos : host + authority.size());
  if (at != npos && at >= host) url.erase(host, at + 1 - host);
  return url.substr(0, url.find_first_of("?#"));
}

bool is_secret_argument(std::string_view previous, std::string_view word) {
  if (is_secret_header(previous, word)) return true;
  // A script that mentions a secret is still evidence.
  if (word.find_first_of(blanks) != npos) return false;
  const std::size_t equals = word.find('=');
  return (equals != npos && names_a_secret(word.substr(0, equals))) || is_url_with_password(word) ||
         (previous.starts_with("--") && previous.find('=') == npos && names_a_secret(previous) &&
          !word.starts_with("--"));
}

bool is_secret_field(const policy::Policy& policy, std::string_view field) {
  return is_authentication_header(field) || std::ranges::any_of(policy.credentials(), [&](const auto& credential) {
           return std::ranges::find(credential.fields, field) != credential.fields.end();
         });
}

}  // namespace postern::gateway
