// A small face over CLI11, whose header is too heavy to include in every command's file.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace postern::cli {

namespace exit_status {
inline constexpr int fine = 0;
inline constexpr int findings = 1;
inline constexpr int bad_input = 2;
}  // namespace exit_status

// The variables that are bound here must outlive `run`.
class Command {
 public:
  Command(const std::string& name, const std::string& summary, const std::string& version);
  ~Command();
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  Command& subcommand(const std::string& name, const std::string& summary);
  // `add` makes the subcommand `name`, and is called only if that is needed: setting up every command's flags would
  // take a tenth of a hook call.
  struct Offer {
    std::string_view name;
    void (*add)(Command&);
  };
  Command& offers(std::vector<Offer> subcommands);

  // `names` is as in "-e,--env". An option that is bound to a vector may be repeated.
  Command& flag(const std::string& names, bool& value, const std::string& help);
  Command& option(const std::string& names, const std::string& placeholder, std::optional<std::string>& value,
                  const std::string& help);
  Command& option(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
                  const std::string& help);
  Command& operand(const std::string& placeholder, std::string& value, const std::string& help);
  Command& operand(const std::string& placeholder, std::optional<std::string>& value, const std::string& help);
  // Collects the other words, exactly as they were given. After `--`, or once `ends_flags` accepts the first word,
  // flags are collected too.
  Command& words(const std::string& placeholder, std::vector<std::string>& values,
                 std::function<bool(const std::string&)> ends_flags);

  // Shown at the end of --help.
  Command& footer(const std::string& text);
  // The exit status for bad usage and for an exception that leaves the action. By default, `bad_input`.
  Command& fails_with(int status);
  void runs(std::function<int()> action);

  // Parses the arguments, runs the chosen subcommand and returns the exit status.
  int run(const std::vector<std::string>& arguments);

 private:
  struct State;
  explicit Command(std::unique_ptr<State> state);
  // The one of that name, or else all.
  void add_offered(std::string_view wanted);

  std::unique_ptr<State> state_;
};

// A flag may leave out the unit that a policy must give.
std::string with_unit(const std::string& amount, const char* unit);

}  // namespace postern::cli
