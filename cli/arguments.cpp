#include "cli/arguments.h"

#include <algorithm>
#include <cstdio>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "cli/json_output.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::cli {
namespace {

using Arguments = std::vector<std::string>;

class Formatter : public CLI::Formatter {
 public:
  explicit Formatter(std::string words) : words_(std::move(words)) {}

  std::string make_usage(const CLI::App* app, std::string name) const override {
    std::string usage = CLI::Formatter::make_usage(app, std::move(name));
    return usage.insert(usage.find('\n'), " " + words_);
  }

 private:
  std::string words_;
};

void complain(std::string_view message, std::string_view help = {}) {
  std::string_view prefix = "postern: ";
  for (const std::string_view text : {message, help}) {
    for (const std::string_view line : grammar::split(text, "\n")) {
      fmt::print(stderr, "{}{}\n", prefix, grammar::printable(line));
      prefix = "  ";
    }
  }
}

}  // namespace

struct Command::State {
  std::unique_ptr<CLI::App> owned;
  CLI::App* app = nullptr;
  std::string path;
  std::vector<std::unique_ptr<Command>> subcommands;
  std::vector<Offer> offers;
  Arguments* words = nullptr;
  std::function<bool(const std::string&)> ends_flags;
  std::function<int()> action;
  int failure = exit_status::bad_input;

  Command* find_subcommand(const std::string& name) const {
    for (const auto& command : subcommands) {
      if (command->state_->app->get_name() == name) return command.get();
    }
    return nullptr;
  }

  // Moves the words out of `arguments` and returns the flags. CLI11 must not see the words: it would take a
  // command's flags for ours and split `[a,b]` in two.
  Arguments take_words(const Arguments& arguments) const {
    Arguments flags;
    auto next = arguments.begin();
    while (next != arguments.end()) {
      const std::string& argument = *next++;
      if (argument == "--") break;
      if (argument.starts_with('-') && argument != "-" && !is_negative_number(argument)) {
        flags.push_back(argument);
        if (awaits_value(argument) && next != arguments.end()) flags.push_back(*next++);
        continue;
      }
      words->push_back(argument);
      if (ends_flags(words->front())) break;
    }
    words->insert(words->end(), next, arguments.end());
    return flags;
  }

  // Among short flags, as in `-qc`, the first that takes a value takes the rest of the word.
  bool awaits_value(const std::string& flag) const {
    const auto takes_value = [&](const std::string& name) {
      const CLI::Option* option = app->get_option_no_throw(name);
      return option != nullptr && option->get_items_expected_max() > 0;
    };
    if (flag.starts_with("--")) return takes_value(flag);
    return std::find_if(flag.begin() + 1, flag.end(), [&](char c) { return takes_value({'-', c}); }) == flag.end() - 1;
  }

  static bool is_negative_number(const std::string& argument) {
    return argument.size() > 1 && std::isdigit(static_cast<unsigned char>(argument[1])) != 0;
  }

  int refuse_subcommand(const std::string& name) const {
    std::vector<std::string_view> names;
    names.reserve(subcommands.size());
    for (const auto& command : subcommands) names.emplace_back(command->state_->app->get_name());
    complain(fmt::format("`{} {}` is not a command", path, name), grammar::suggest(name, names));
    return failure;
  }
};

Command::Command(const std::string& name, const std::string& summary, const std::string& version)
    : state_(std::make_unique<State>()) {
  state_->owned = std::make_unique<CLI::App>(summary, name);
  state_->app = state_->owned.get();
  state_->path = name;
  state_->app->set_version_flag("--version", name + " " + version);
}

Command::Command(std::unique_ptr<State> state) : state_(std::move(state)) {}

Command::~Command() = default;

Command& Command::subcommand(const std::string& name, const std::string& summary) {
  auto state = std::make_unique<State>();
  // Otherwise CLI11 takes a later word that is also a command's name, such as a folder `export`, for a second command.
  state_->app->require_subcommand(0, 1);
  state->app = state_->app->add_subcommand(name, summary);
  state->app->footer("");
  state->path = state_->path + " " + name;
  state_->subcommands.emplace_back(new Command(std::move(state)));
  return *state_->subcommands.back();
}

Command& Command::offers(std::vector<Offer> subcommands) {
  state_->offers = std::move(subcommands);
  return *this;
}

void Command::add_offered(std::string_view wanted) {
  const bool is_known = std::ranges::count(state_->offers, wanted, &Offer::name) > 0;
  for (const auto& [name, add] : state_->offers) {
    if (!is_known || name == wanted) add(*this);
  }
}

Command& Command::flag(const std::string& names, bool& value, const std::string& help) {
  state_->app->add_flag(names, value, help);
  return *this;
}

Command& Command::option(const std::string& names, const std::string& placeholder, std::optional<std::string>& value,
                         const std::string& help) {
  const auto store = [&value](const CLI::results_t& given) {
    value = given.front();
    return true;
  };
  state_->app->add_option(names, CLI::callback_t(store), help)->type_name(placeholder);
  return *this;
}

Command& Command::option(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
                         const std::string& help) {
  const auto store = [&values](const CLI::results_t& given) {
    values = given;
    return true;
  };
  state_->app->add_option(names, CLI::callback_t(store), help)->type_name(placeholder)->take_all();
  return *this;
}

Command& Command::operand(const std::string& placeholder, std::string& value, const std::string& help) {
  state_->app->add_option(placeholder, value, help)->type_name("")->required();
  return *this;
}

Command& Command::operand(const std::string& placeholder, std::optional<std::string>& value, const std::string& help) {
  return option(placeholder, "", value, help);
}

Command& Command::words(const std::string& placeholder, std::vector<std::string>& values,
                        std::function<bool(const std::string&)> ends_flags) {
  state_->app->formatter(std::make_shared<Formatter>(placeholder));
  state_->words = &values;
  state_->ends_flags = std::move(ends_flags);
  return *this;
}

Command& Command::footer(const std::string& text) {
  state_->app->footer(text);
  return *this;
}

Command& Command::fails_with(int status) {
  state_->failure = status;
  return *this;
}

void Command::runs(std::function<int()> action) { state_->action = std::move(action); }

int Command::run(const std::vector<std::string>& arguments) {
  const State* chosen = nullptr;
  auto rest = arguments.begin();
  for (Command* command = this;; ++rest) {
    chosen = command->state_.get();
    command->add_offered(rest == arguments.end() ? std::string_view() : *rest);
    if (rest == arguments.end() || chosen->subcommands.empty() || rest->starts_with('-')) break;
    command = chosen->find_subcommand(*rest);
    if (command == nullptr) return chosen->refuse_subcommand(*rest);
  }

  try {
    Arguments flags(rest, arguments.end());
    if (chosen->words != nullptr) flags = chosen->take_words(flags);
    flags.insert(flags.begin(), arguments.begin(), rest);
    std::ranges::reverse(flags);  // The order that CLI11 wants.
    state_->app->parse(flags);
    if (chosen->action) {
      const int status = chosen->action();
      print_exactly("");  // What is still buffered may not fit on the disk.
      return status;
    }
    fmt::print(stderr, "{}", state_->app->help());
  } catch (const CLI::Success& help_or_version) {
    return state_->app->exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    complain(error.what(), fmt::format("see `{} --help`", chosen->path));
  } catch (const grammar::BadValue& error) {
    complain(error.what(), error.help());
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return chosen->failure;
}

std::string with_unit(const std::string& amount, const char* unit) {
  return grammar::whole_number(amount) ? amount + unit : amount;
}

}  // namespace postern::cli
