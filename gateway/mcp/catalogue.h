// The tools and their parameters. Both the schemas that a client is given and the checks of a call come from here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sandbox/environment.h"

namespace postern::gateway::mcp {

inline constexpr std::uint64_t default_timeout_seconds = 120;
inline constexpr std::uint64_t max_timeout_seconds = 86'400;
inline constexpr std::uint64_t default_output_bytes = 30'000;
// With these two, an answer stays under the 10 MiB that the official clients take, however it must be escaped.
inline constexpr std::uint64_t max_output_bytes = std::uint64_t{256} << 10;
inline constexpr std::uint64_t max_read_bytes = std::uint64_t{1} << 20;

struct Parameter {
  enum class Type {
    text,   // No NUL byte.
    bytes,  // Any string.
    number,
    flag,
    variables,
  };

  std::string_view name;
  Type type = Type::text;
  std::string_view help;
  std::uint64_t most = 0;  // Bytes, or the number itself.
  std::uint64_t least = 0;
  bool is_required = false;
};

class Arguments {
 public:
  using Value = std::variant<std::string, std::uint64_t, bool, sandbox::Variables>;

  void set(const std::string& name, Value value) { values_[name] = std::move(value); }

  // Nothing if it was not given.
  template <typename Type>
  std::optional<Type> get(const std::string& name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? std::optional(std::get<Type>(found->second)) : std::nullopt;
  }
  std::optional<std::string> text(const std::string& name) const { return get<std::string>(name); }
  std::optional<std::uint64_t> number(const std::string& name) const { return get<std::uint64_t>(name); }

 private:
  std::map<std::string, Value> values_;
};

class Call;
struct Result;

struct Tool {
  std::string_view name;
  std::string_view help;
  std::vector<Parameter> parameters;
  Result (*perform)(Call&, const Arguments&) = nullptr;
  bool only_looks = false;
};

const std::vector<Tool>& catalogue();

}  // namespace postern::gateway::mcp
