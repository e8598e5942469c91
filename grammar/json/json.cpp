#include "grammar/json/json.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "grammar/text/text.h"

namespace postern::grammar::json {
namespace {

using Kind = Value::Kind;

// nlohmann reports tokens in order and without their places, so this follows along in the text.
class TokenFinder {
 public:
  explicit TokenFinder(std::string_view text) : rest_(text) {}

  // The next token, past commas, colons and a byte-order mark. The text is valid up to its end.
  std::pair<std::string_view, Span> next() {
    advance(rest_.find_first_not_of(" \t\n,:\xef\xbb\xbf"));
    Span span = place_;
    const std::string_view token = rest_.substr(0, token_length());
    advance(token.size());
    span.length = place_.column - span.column;
    return {token, span};
  }

 private:
  std::size_t token_length() const {
    if (rest_.front() != '"') return std::max<std::size_t>(rest_.find_first_of(" \t\n,:[]{}\""), 1);
    std::size_t end = 1;
    while (rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    return end + 1;
  }

  void advance(std::size_t bytes) {
    for (const char c : rest_.substr(0, bytes)) {
      if (c == '\n') {
        place_ = {place_.line + 1, 1};
      } else if (!continues_character(c)) {
        ++place_.column;
      }
    }
    rest_.remove_prefix(std::min(bytes, rest_.size()));
  }

  std::string_view rest_;
  Span place_{1, 1};
};

class TreeBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  TreeBuilder(const std::shared_ptr<const Source>& source, Diagnostics& diagnostics)
      : source_(source), diagnostics_(diagnostics), tokens_(source->text()), open_(1) {}

  Value take() { return std::move(open_.front().items.front()); }

  bool null() override { return add(Kind::null); }
  bool boolean(bool /*value*/) override { return add(Kind::boolean); }
  bool number_integer(number_integer_t /*value*/) override { return add(Kind::number); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return add(Kind::number); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return add(Kind::number); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool string(string_t& text) override {
    add(Kind::string);
    open_.back().items.back().text = text;
    return true;
  }

  bool key(string_t& text) override {
    next_ = {.key = text, .key_span = tokens_.next().second};
    return true;
  }

  bool parse_error(std::size_t position, const std::string& token, const nlohmann::json::exception& error) override {
    const std::string_view text = source_->text();
    const std::string_view whole = error.what();
    const std::size_t dash = whole.find(" - ");
    std::string_view cause = whole.substr(dash != whole.npos ? dash + 3 : whole.find("] ") + 2);
    cause = cause.substr(0, cause.find("; last read"));

    // `position` is past the token that was not expected, or past the character that broke one.
    const std::size_t length = cause.starts_with("unexpected string") ? token.size() : 1;
    const std::size_t start = std::min(position - std::min(position, length), text.size());
    diagnostics_.error({source_, source_->span_of(text.substr(start, length))},
                       fmt::format("this is not valid JSON: {}", cause),
                       advice(text.substr(0, start), text.substr(start)));
    return false;
  }

 private:
  static std::string advice(std::string_view before, std::string_view rest) {
    const std::size_t last = before.find_last_not_of(" \t\n");
    if (last == before.npos) return rest.empty() ? "a file with no settings holds `{}`" : "";
    if (rest.starts_with("//") || rest.starts_with("/*")) return "JSON has no comments";
    if (before.ends_with('\\')) return "write a backslash as `\\\\`";
    if (before[last] == ',' && rest.find_first_of("]}") == 0) return "remove the comma before it";
    if (rest.starts_with('"') && before.find_first_of("{[,:", last) == before.npos) return "put a comma before it";
    return {};
  }

  bool add(Kind kind) {
    const auto [token, span] = tokens_.next();
    next_.kind = kind;
    next_.text = token;
    next_.span = span;
    open_.back().items.push_back(std::exchange(next_, {}));
    return true;
  }

  bool open(Kind kind) {
    next_.kind = kind;
    next_.span = tokens_.next().second;
    open_.push_back(std::exchange(next_, {}));
    if (open_.size() <= max_depth + 1) return true;
    diagnostics_.error({source_, open_.back().span}, fmt::format("this is nested more than {} deep", max_depth));
    return false;
  }

  bool close() {
    tokens_.next();
    Value closed = std::move(open_.back());
    open_.pop_back();
    open_.back().items.push_back(std::move(closed));
    return true;
  }

  const std::shared_ptr<const Source>& source_;
  Diagnostics& diagnostics_;
  TokenFinder tokens_;
  std::vector<Value> open_;  // The first holds the whole document as its one item.
  Value next_;
};

}  // namespace

std::optional<Value> parse(const std::shared_ptr<const Source>& source, Diagnostics& diagnostics) {
  if (!check_encoding(source, diagnostics)) return std::nullopt;
  TreeBuilder builder(source, diagnostics);
  if (!nlohmann::json::sax_parse(source->text(), &builder)) return std::nullopt;
  return builder.take();
}

}  // namespace postern::grammar::json
