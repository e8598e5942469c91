#include "gateway/inspect/header_value.h"

#include <algorithm>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::gateway::inspect {
namespace {

[[noreturn]] void refuse_header() {
  throw grammar::BadValue("a Content-Type or Content-Disposition can be read in more than one way");
}

std::string_view unquoted(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
  if (is_quoted) text = text.substr(1, text.size() - 2);
  if (text.find_first_of(is_quoted ? "\"\\" : "\"\\, \t") != std::string_view::npos) refuse_header();
  return text;
}

}  // namespace

HeaderValue HeaderValue::parse(std::string_view text) {
  const std::size_t end = std::min(text.find(';'), text.size());
  HeaderValue value{grammar::lower_case(grammar::without_blanks(text.substr(0, end)))};
  if (unquoted(value.token) != value.token) refuse_header();
  // Some servers split inside quotes too. Doing so here leaves a quote unmatched, which is refused.
  for (const std::string_view parameter : grammar::split(text.substr(end), ";")) {
    const std::string_view whole = grammar::without_blanks(parameter);
    const std::size_t equals = whole.find('=');
    if (equals == std::string_view::npos) refuse_header();
    const std::string name = grammar::lower_case(whole.substr(0, equals));
    // Such as `name*`, which overrides `name` for some servers.
    const bool is_plain = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
    if (!is_plain && name != "filename*") refuse_header();
    if (!value.parameters.emplace(name, unquoted(whole.substr(equals + 1))).second) refuse_header();
  }
  return value;
}

std::string HeaderValue::parameter(const std::string& name) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? "" : found->second;
}

void require_utf8(std::string_view charset, std::string_view text) {
  const std::string name = grammar::lower_case(charset);
  if (name.empty() || name == "utf-8" || name == "utf8") return;
  const bool extends_ascii = name == "us-ascii" || name == "iso-8859-1";
  if (extends_ascii && std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return;
  throw grammar::BadValue("its charset is not UTF-8");
}

}  // namespace postern::gateway::inspect
