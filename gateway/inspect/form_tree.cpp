#include "gateway/inspect/form_tree.h"

#include <algorithm>
#include <optional>

#include "gateway/inspect/header_value.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/net/url.h"

namespace postern::gateway::inspect {
namespace {

using grammar::BadValue;

// Removes the text up to `separator`, or all of it, and the separator.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + separator.size(), text.size()));
  return taken;
}

class FormBuilder {
 public:
  explicit FormBuilder(const KeyFilter& filter) : filter_(filter) {}

  Node take() { return std::move(root_); }

  void add(std::string_view name, std::string_view value, bool may_be_absent = false) {
    // Servers repair broken brackets in their own ways: `[a]` and `a]` may be `a`, and `a[b` may be `a_b`.
    const bool is_regular = has_regular_brackets(name);
    if (!is_regular) {
      std::string flat(name);
      std::ranges::replace_if(flat, [](char c) { return c == '[' || c == ']'; }, '_');
      put(member(root_, flat), value, true);
    }
    Node* node = &root_;
    for (std::size_t depth = 1; node != nullptr && !name.empty(); ++depth) {
      check_depth(depth);
      std::string_view key = take_until(name, "[");
      key = key.substr(0, key.find(']'));
      if (depth > 1 || !key.empty()) node = member(*node, key);
    }
    if (node != &root_) put(node, value, may_be_absent || !is_regular);
  }

 private:
  static bool has_regular_brackets(std::string_view name) {
    const std::size_t first = std::min(name.find_first_of("[]"), name.size());
    for (std::string_view rest = name.substr(first); !rest.empty();) {
      const std::size_t end = rest.find_first_of("[]", 1);
      if (rest.front() != '[' || end == std::string_view::npos || rest[end] != ']') return false;
      rest.remove_prefix(end + 1);
    }
    return first > 0;
  }

  Node* member(Node& parent, std::string_view key) {
    const bool is_item = &parent != &root_ && (key.empty() || is_index(key));
    if (parent.kind != Node::Kind::object) parent.kind = is_item ? Node::Kind::list : Node::Kind::object;
    // A server that gives brackets no meaning finds nothing under the parent's name.
    parent.may_be_absent = true;
    if (!is_item && (key.empty() || !filter_.keeps(key))) return nullptr;
    check_node_count(++count_);
    return key.empty() ? &parent.items.emplace_back() : &parent.members[std::string(key)];
  }

  static void put(Node* node, std::string_view value, bool may_be_absent) {
    if (node == nullptr) return;
    node->texts.emplace_back(value);
    node->may_be_absent = node->may_be_absent || may_be_absent;
  }

  const KeyFilter& filter_;
  Node root_{.kind = Node::Kind::object};
  std::size_t count_ = 0;
};

// One at a time, since a list of them all could be many times the size of the text.
template <typename Visit>
void for_each_parameter(std::string_view text, std::string_view separators, Visit visit) {
  while (!text.empty()) {
    const std::string_view parameter = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(parameter.size() + 1, text.size()));
    if (!parameter.empty()) visit(parameter);
  }
}

[[noreturn]] void refuse_multipart() { throw BadValue("its multipart form is malformed, or can be read in two ways"); }

void add_part(std::string_view part, FormBuilder& form) {
  if (part.find("\r\n\r\n") == std::string_view::npos) refuse_multipart();
  std::optional<HeaderValue> disposition;
  for (std::string_view headers = take_until(part, "\r\n\r\n"); !headers.empty();) {
    std::string_view line = take_until(headers, "\r\n");
    if (std::ranges::any_of(line, [](unsigned char c) { return c < ' ' && c != '\t'; })) refuse_multipart();
    const std::string name = grammar::lower_case(take_until(line, ":"));
    if (name == "content-disposition" && !disposition) {
      disposition = HeaderValue::parse(line);
    } else if (name == "content-type") {
      const HeaderValue type = HeaderValue::parse(line);
      if (type.token.starts_with("multipart/")) refuse_multipart();
      require_utf8(type.parameter("charset"), part);
    } else if (name == "content-transfer-encoding") {
      const std::string coding = HeaderValue::parse(line).token;
      if (coding != "binary" && coding != "8bit" && coding != "7bit") refuse_multipart();
    } else if (name != "content-length" || grammar::without_blanks(line) != std::to_string(part.size())) {
      refuse_multipart();
    }
  }
  if (!disposition || disposition->token != "form-data") refuse_multipart();
  const std::string name = disposition->parameter("name");
  if (name.empty() || name.find_first_of("%='") != std::string::npos) refuse_multipart();
  if (name == "_charset_") require_utf8(part, "\xff");
  // With a file name, most servers keep it apart from the other fields.
  form.add(name, part, disposition->parameters.size() > 1);
}

}  // namespace

Node form_tree(std::string_view text, const KeyFilter& filter, std::string_view charset) {
  FormBuilder form(filter);
  for_each_parameter(text, "&", [&](std::string_view parameter) {
    const auto decoded = policy::decode_form(parameter);
    if (!decoded) throw BadValue("it has a broken %-escape");
    const auto& [name, value] = decoded->front();
    if (!charset.empty()) require_utf8(charset, name + value);
    form.add(name, value);
  });
  return form.take();
}

Node stray_form_tree(std::string_view text, std::string_view separators, const KeyFilter& filter) {
  const auto decoded = [](std::string_view part) {
    // With `=` in front, all of it is one value.
    const auto form = policy::decode_form("=" + std::string(part));
    return form ? form->front().second : std::string(part);
  };
  FormBuilder form(filter);
  for_each_parameter(text, separators, [&](std::string_view parameter) {
    if (parameter.find('=') == std::string_view::npos) return;
    const std::string name = decoded(take_until(parameter, "="));
    // The start of a JSON list is not a name with brackets.
    if (name.find('"') == std::string::npos) form.add(name, decoded(parameter));
  });
  return form.take();
}

Node multipart_tree(std::string_view text, std::string_view boundary, const KeyFilter& filter) {
  constexpr std::size_t longest_boundary = 70;
  const std::string delimiter = "--" + std::string(boundary);
  if (boundary.empty() || boundary.size() > longest_boundary || !text.starts_with(delimiter)) refuse_multipart();
  text.remove_prefix(delimiter.size());
  FormBuilder form(filter);
  // The delimiter must stand on a line of its own wherever it occurs, since some servers ask for less than that.
  while (text != "--" && text != "--\r\n") {
    if (!text.starts_with("\r\n")) refuse_multipart();
    text.remove_prefix(2);
    const std::string_view part = take_until(text, delimiter);
    if (!part.ends_with("\r\n")) refuse_multipart();
    add_part(part.substr(0, part.size() - 2), form);
  }
  return form.take();
}

}  // namespace postern::gateway::inspect
