#include "gateway/inspect/content.h"

#include <algorithm>
#include <cctype>

#include "gateway/inspect/decompress.h"
#include "gateway/inspect/form_tree.h"
#include "gateway/inspect/header_value.h"
#include "gateway/inspect/json_tree.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::gateway::inspect {
namespace {

using grammar::BadValue;

void add_form(std::string_view text, std::string_view charset, const KeyFilter& filter, Content& content) {
  content.documents.push_back(form_tree(text, filter, charset));
  if (text.find(';') != std::string_view::npos) content.asides.push_back(stray_form_tree(text, "&;", filter));
}

void add_json(std::string_view text, const KeyFilter& filter, Content& content) {
  content.documents.push_back(json_tree(text, filter));
  if (text.find('&') != std::string_view::npos) content.asides.push_back(stray_form_tree(text, "&", filter));
}

// `curl -d` calls everything a form, and many servers look at the bytes instead.
void add_declared_form(std::string_view text, std::string_view charset, const KeyFilter& filter, Content& content) {
  const std::size_t start = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (start != std::string_view::npos && (text[start] == '{' || text[start] == '[')) {
    add_json(text, filter, content);
    content.documents.emplace_back();
    return;
  }
  const auto starts_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '%' || c == '$'; };
  if (!starts_name(text.front()) || std::ranges::any_of(text, [](unsigned char c) { return c < ' '; })) {
    throw BadValue("it is not the form that its Content-Type says, or has a raw line break");
  }
  add_form(text, charset, filter, content);
}

enum class Format { unknown, form, multipart, graphql, json };

Format format_of(std::string_view token) {
  if (token == "application/x-www-form-urlencoded") return Format::form;
  if (token == "multipart/form-data") return Format::multipart;
  if (token == "application/graphql") return Format::graphql;
  const bool is_json =
      token == "application/json" || token.ends_with("+json") || token.starts_with("application/x-amz-json-");
  return is_json ? Format::json : Format::unknown;
}

[[noreturn]] void refuse_type(std::string_view type) {
  throw BadValue(type.empty() ? "it has no Content-Type" : "its Content-Type is neither JSON nor a form");
}

// Returns whether it is a form.
bool add_by_type(std::string_view text, const HeaderValue& type, const KeyFilter& filter, Content& content) {
  const std::string charset = type.parameter("charset");
  require_utf8(charset, text);
  switch (format_of(type.token)) {
    case Format::form: add_declared_form(text, charset, filter, content); return true;
    case Format::multipart:
      content.documents.push_back(multipart_tree(text, type.parameter("boundary"), filter));
      return true;
    case Format::graphql:
      content.graphql = text;
      content.documents.emplace_back();
      return false;
    case Format::json: add_json(text, filter, content); return false;
    case Format::unknown: break;
  }
  refuse_type(type.token);
}

}  // namespace

bool has_known_type(const Body& body) {
  const std::string_view type = body.type;
  return format_of(grammar::lower_case(grammar::without_blanks(type.substr(0, type.find(';'))))) != Format::unknown;
}

Content query_content(std::string_view query, const KeyFilter& filter) {
  Content content;
  add_form(query, {}, filter, content);
  return content;
}

Content body_content(std::string_view method, const Body& body, const KeyFilter& filter) {
  if (!body.is_whole && !has_known_type(body)) refuse_type(body.type);
  if (!body.is_whole || body.bytes.size() > body.limit) throw BadValue("it is larger than `inspect.limit`");
  Content content;
  std::string_view text = body.bytes;
  Decompressed plain;
  if (const std::string coding = grammar::lower_case(body.coding);
      !text.empty() && !coding.empty() && coding != "identity") {
    plain = decompress(coding, text, body.limit);
    if (!plain.is_whole) {
      throw BadValue(plain.bytes.size() == body.limit ? "it unpacks to more than `inspect.limit`"
                                                      : "it is not one whole stream of its Content-Encoding");
    }
    // A server may ignore the coding, and a compressed stream has room for plain text.
    content.asides.push_back(stray_form_tree(text, "&", filter));
    text = plain.bytes;
  }
  if (text.empty()) {
    content.documents.emplace_back();
    return content;
  }
  const bool is_form = add_by_type(text, HeaderValue::parse(body.type), filter, content);
  const bool may_be_ignored =
      is_form ? method != "POST" && method != "PUT" && method != "PATCH" : method == "GET" || method == "HEAD";
  if (may_be_ignored) content.documents.emplace_back();
  return content;
}

}  // namespace postern::gateway::inspect
