// Programs that start other programs.
#include <algorithm>

#include "grammar/text/text.h"
#include "policy/shell/programs/handlers.h"
#include "policy/shell/programs/paths.h"

namespace postern::policy::shell::programs {
namespace {

// Moves the leading NAME=VALUE words into `launch`, and returns the rest.
std::span<const Argument> take_variables(std::span<const Argument> words, Launch& launch) {
  for (; !words.empty() && !words[0].may_split; words = words.subspan(1)) {
    const std::string& text = words[0].text;
    const auto equals = text.find('=');
    if (equals == npos || text.find(unknown_text) < equals) break;
    launch.variables.emplace_back(text.substr(0, equals), words[0].with_text(text.substr(equals + 1)));
  }
  return words;
}

// Splits at white space outside quotes, as xargs and `env -S` do.
std::vector<Argument> split_quoted(const Argument& source, std::string_view separators) {
  std::vector<Argument> words;
  bool in_word = false;
  char quote = ' ';
  for (std::size_t at = 0; at < source.text.size(); ++at) {
    const char letter = source.text[at];
    if (quote == ' ' && separators.find(letter) != npos) {
      in_word = false;
      continue;
    }
    if (!in_word && (letter == ' ' || letter == '\t')) continue;
    if (!in_word) words.push_back({{}, false, source.trail});
    in_word = true;
    if (quote == ' ' && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else if (quote != ' ' && letter == quote) {
      quote = ' ';
    } else {
      if (quote == ' ' && letter == '\\' && at + 1 < source.text.size()) ++at;
      words.back().text += source.text[at];
      words.back().may_split |= letter == unknown_text;
    }
  }
  return words;
}

void run_input_as_script(std::span<const Argument> parameters, Machine& machine) {
  if (const auto text = machine.input()) machine.run_script(*text, parameters, {.keeps_input = false});
}

// Nothing if the items are known only at run time.
std::optional<std::vector<Argument>> xargs_items(const Call& call, Machine& machine) {
  const auto input = call.has("-a") ? std::nullopt : machine.input();
  if (!input || !input->is_known() || call.has("-E,-e,-L,-l")) return std::nullopt;
  if (call.has("-0")) return std::vector{*input};
  const Argument* delimiter = call.value("-d");
  if (delimiter == nullptr) return split_quoted(*input, call.has("-I,-i") ? "\n" : " \t\n");
  const std::string separator = delimiter->text == "\\n" ? "\n" : delimiter->text;
  if (separator.size() != 1 || !delimiter->is_known()) return std::nullopt;
  std::vector<Argument> items;
  for (const auto part : grammar::split(input->text, separator)) items.push_back(input->with_text(std::string(part)));
  return items;
}

void run_replacing(std::vector<Argument> words, const Argument& marker, const Argument& item, Machine& machine) {
  for (auto& word : std::span(words).subspan(1)) {
    word.text = marker.is_known() ? replace_all(word.text, marker.text.empty() ? "{}" : marker.text, item.text)
                                  : std::string{unknown_text};
  }
  machine.run(words, {.keeps_input = false});
}

}  // namespace

void run_env(const Call& call, Machine& machine) {
  Launch launch{.clears_environment = call.has("-i")};
  std::vector<Argument> words;
  for (const auto& item : call.items) {
    if (item.is("-u")) launch.unset.push_back(item.value.text);
    if (item.is("-S")) {
      // env has variables and escapes of its own.
      if (item.value.text.find_first_of("$\\") != npos) return machine.run_script(call.unknown(), {}, launch);
      if (words.empty()) words.push_back(call.program);
      std::ranges::move(split_quoted(item.value, " \t\n"), std::back_inserter(words));
    }
    if (item.role == Role::own) words.push_back(item.value);
  }
  std::span<const Argument> rest = words;
  if (!rest.empty() && rest[0].text == "-") {
    launch.clears_environment = true;
    rest = rest.subspan(1);
  }
  rest = take_variables(rest, launch);
  if (!rest.empty()) machine.run(rest, launch);
}

void run_sudo(const Call& call, Machine& machine) {
  Launch launch;
  // A login shell starts in the other user's home folder.
  if (call.has("-i")) launch.folder = call.unknown();
  const auto words = call.operands();
  if (const auto rest = take_variables(words, launch); !rest.empty()) return machine.run(rest, launch);
  if (call.has("-s,-i") || (is_listed("su runuser", call.name) && !call.has("-c"))) run_input_as_script({}, machine);
}

void run_flock(const Call& call, Machine& machine) {
  const auto words = call.operands();
  if (words.size() == 2 && is_listed("-c --command", words[0].text)) return machine.run_script(words[1], {}, {});
  if (!words.empty()) machine.run(words, {});
}

void run_joined(const Call& call, Machine& machine) {
  const auto words = call.operands();
  if (words.empty()) return;
  Argument text = words[0];
  for (const auto& word : std::span(words).subspan(1)) text.text += " " + word.text;
  machine.run_script(text, {}, {});
}

void run_shell(const Call& call, Machine& machine) {
  for (const auto& option : call.given("-O")) {
    if (option.value.text != "extglob") call.give_up("the shell is started with `-O`", machine);
  }
  auto words = call.operands();
  if (!words.empty() && words[0].text.starts_with('+')) {
    // `+e` and `+o NAME` are options too, and more may follow them.
    words[0].text[0] = '-';
    for (const char* mode : {"-c", "-s"}) {
      if (call.has(mode)) words.insert(words.begin(), call.word(mode));
    }
    words.insert(words.begin(), call.program);
    return machine.run(words, {});
  }
  if (!words.empty() && words[0].text == "-") words.erase(words.begin());
  if (call.has("-c")) {
    if (!words.empty()) machine.run_script(words[0], std::span(words).subspan(1), {});
    return;
  }
  if (words.empty() || call.has("-s")) {
    words.insert(words.begin(), call.program);
    return run_input_as_script(words, machine);
  }
  if (is_listed("/dev/stdin /dev/fd/0 /proc/self/fd/0", words[0].text)) return run_input_as_script(words, machine);
  if (words[0].text.starts_with("/dev/fd/")) return machine.run_script(words[0].with_text({unknown_text}), words, {});
  machine.read(words[0]);
  for (const auto& word : std::span(words).subspan(1)) machine.mention(word);
}

void run_xargs(const Call& call, Machine& machine) {
  auto command = call.operands();
  if (command.empty()) command.push_back(call.word("echo"));
  auto known = xargs_items(call, machine);
  if (known && !can_repeat(command, known->size())) known.reset();
  if (const Argument* marker = call.value("-I,-i")) {
    for (const auto& item : known.value_or(std::vector{call.unknown()})) run_replacing(command, *marker, item, machine);
    return;
  }
  const Argument* limit = call.value("-n");
  const int size = limit == nullptr ? 0 : number_in(*limit).value_or(0);
  const bool is_clear = known && (limit == nullptr || size > 0);
  const auto items = is_clear ? *known : std::vector{Argument{{unknown_text}, true, call.program.trail}};
  std::span<const Argument> rest = items;
  do {
    const auto batch = rest.first(size > 0 ? std::min<std::size_t>(size, rest.size()) : rest.size());
    auto words = command;
    words.insert(words.end(), batch.begin(), batch.end());
    machine.run(words, {.keeps_input = false});
    rest = rest.subspan(batch.size());
  } while (!rest.empty());
}

}  // namespace postern::policy::shell::programs
