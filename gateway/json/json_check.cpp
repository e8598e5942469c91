#include "gateway/json/json_check.h"

#include <set>
#include <vector>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace postern::gateway {
namespace {

using Json = nlohmann::json;

constexpr std::size_t max_depth = 200;
constexpr std::size_t max_values = 200'000;

class Checker final : public Json::json_sax_t {
 public:
  const std::optional<std::string>& problem() const { return problem_; }

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return count() && enter(); }
  bool end_object() override { return leave() && (open_.empty() || count()); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    return open_.back().insert(name).second || fail(fmt::format("it has the member `{:.60}` twice", name));
  }
  bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return fail(fmt::format("it is not valid JSON (at byte {})", position));
  }

 private:
  bool fail(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }
  bool count() {
    if (open_.empty()) return fail("it is not a JSON object");
    return ++values_ <= max_values || fail(fmt::format("it has more than the limit of {} values", max_values));
  }
  bool enter() {
    open_.emplace_back();
    return open_.size() <= max_depth || fail(fmt::format("it is nested deeper than the limit of {}", max_depth));
  }
  bool leave() {
    open_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> open_;  // The member names of each object or array that has not ended.
  std::size_t values_ = 0;
  std::optional<std::string> problem_;
};

}  // namespace

std::optional<std::string> find_json_problem(std::string_view text) {
  // The parser would take it for the end.
  if (text.find('\0') != std::string_view::npos) return "it is not valid JSON (it has a NUL byte)";
  Checker checker;
  Json::sax_parse(text, &checker);
  return checker.problem();
}

}  // namespace postern::gateway
