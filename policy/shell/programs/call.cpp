#include "policy/shell/programs/call.h"

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>

#include "grammar/text/text.h"
#include "policy/shell/effects.h"

namespace postern::policy::shell::programs {
namespace {

using grammar::split;
constexpr std::string_view repeats = "...";

// In the order of `Role`.
constexpr std::array<std::string_view, 26> role_names = {
    "text", "own",    "any",    "read",     "write",   "edit",    "remove",  "tree",      "retouch",
    "wipe", "folder", "fill",   "prefix",   "names",   "chdir",   "code",    "script",    "sed",
    "data", "url",    "source", "pathspec", "restore", "setting", "command", "subcommand"};
static_assert(role_names.size() == static_cast<std::size_t>(Role::subcommand) + 1);

Role role_named(std::string_view name) {
  if (name.ends_with(repeats)) name.remove_suffix(repeats.size());
  const auto* found = std::ranges::find(role_names, name);
  if (found == role_names.end()) throw std::logic_error("the table of programs has no role " + std::string(name));
  return static_cast<Role>(found - role_names.begin());
}

bool starts_program(Role role) { return role == Role::command || role == Role::subcommand; }

bool looks_like_option(const Argument& word) { return word.text.size() > 1 && word.text[0] == '-'; }

struct Option {
  std::string_view spellings;
  std::string_view roles;  // Empty if it takes no value.
  bool only_attached = false;
  bool abbreviated = false;
};

std::vector<Option> options_of(const Program& program) {
  std::vector<Option> options;
  for (const auto token : split(program.options, " ")) {
    const auto equals = token.find('=');
    Option option{token.substr(0, equals), equals == npos ? "" : token.substr(equals + 1)};
    option.only_attached = option.roles.starts_with('?');
    if (option.only_attached) option.roles.remove_prefix(1);
    options.push_back(option);
  }
  return options;
}

// Tells options from operands. Operands get their roles afterwards, when their number is known.
class OptionReader {
 public:
  OptionReader(const Program& program, std::span<const Argument> words, Call& call)
      : options_(options_of(program)), words_(words), call_(call) {}

  void read() {
    const bool ordered = find(":ordered").has_value();
    bool ended = find(":raw").has_value();
    if (find(":bundled") && !words_.empty() && words_[0].is_known() && !looks_like_option(words_[0])) bundle(next());
    while (!words_.empty()) {
      const Argument& word = next();
      if (!ended && word.text == "--") {
        ended = true;
        call_.items.push_back({"--", Role::text, word});
      } else if (!ended && looks_like_option(word)) {
        spill(word);
        dashed(word);
      } else if (word.text.starts_with('@') && find("@")) {
        take(*find("@"), word, after(word, 0));
      } else if (!keyed(word)) {
        call_.items.push_back({{}, Role::any, word});
        ended = ended || ordered;
      }
    }
  }

  // A word among the options that may turn into operands at run time.
  const std::optional<Argument>& spilled() const { return spilled_; }

 private:
  const Argument& next() {
    const Argument& word = words_.front();
    words_ = words_.subspan(1);
    return word;
  }

  void spill(const Argument& word) {
    if (word.may_split) spilled_ = word;
  }

  std::optional<Option> find(std::string_view spelling) const {
    for (const auto& option : options_) {
      if (is_listed(option.spellings, spelling, ',')) return option;
    }
    return std::nullopt;
  }

  std::optional<Option> find_abbreviated(std::string_view start) const {
    for (auto option : options_) {
      const auto at = option.spellings.find(start);
      option.abbreviated = true;
      if (at != npos && (at == 0 || option.spellings[at - 1] == ',')) return option;
    }
    return std::nullopt;
  }

  static std::optional<Argument> after(const Argument& word, std::size_t separator) {
    if (separator == npos) return std::nullopt;
    return word.with_text(word.text.substr(separator + 1));
  }

  bool keyed(const Argument& word) {
    const auto equals = word.text.find('=');
    if (equals == npos || !find(":keys")) return false;
    const auto option = find(std::string_view(word.text).substr(0, equals));
    if (option) take(*option, word, after(word, equals));
    return option.has_value();
  }

  void dashed(const Argument& word) {
    const auto equals = word.text.find('=');
    const auto name = std::string_view(word.text).substr(0, equals);
    const bool is_long = name.starts_with("--");
    auto option = is_long || name.size() > 2 ? find(name) : std::nullopt;
    if (!option && is_long && name.size() > 2) option = find_abbreviated(name);
    if (option) {
      take(*option, word, after(word, equals));
    } else if (is_long) {
      if (name.find(unknown_text) != npos) spilled_ = word;
      unlisted(after(word, equals));
    } else if (find(":words")) {
      whole_word(word);
    } else {
      cluster(word);
    }
  }

  void whole_word(const Argument& word) {
    const auto option = find(std::string_view(word.text).substr(0, 2));
    if (option && word.text.size() == 2) {
      take(*option, word, std::nullopt);
    } else if (option && !option->roles.empty()) {
      take(*option, word, after(word, 1));
    } else {
      unlisted(after(word, word.text.find_first_of("=,")));
    }
  }

  void cluster(const Argument& word) {
    const bool complete = find("*").has_value();
    bool doubted = false;
    for (std::size_t at = 1; at < word.text.size(); ++at) {
      const char letter = word.text[at];
      const auto option = find(std::string{'-', letter});
      const bool is_last = at + 1 == word.text.size();
      if (letter == unknown_text) spilled_ = word;
      if (option && !option->roles.empty()) return take(*option, word, after(word, is_last ? npos : at));
      if (option) {
        take(*option, word, std::nullopt);
      } else if (!complete && (!doubted || is_last) && (letter < '0' || letter > '9')) {
        doubted = true;
        unlisted(after(word, is_last ? npos : at));
      }
    }
  }

  void bundle(const Argument& word) {
    for (const char letter : word.text) {
      if (const auto option = find(std::string{'-', letter})) take(*option, word, std::nullopt);
    }
  }

  void unlisted(const std::optional<Argument>& attached) {
    if (attached) {
      call_.items.push_back({"?", Role::any, *attached});
    } else if (!find("*") && !words_.empty() && !looks_like_option(words_[0])) {
      call_.items.push_back({"?", Role::any, words_[0]});
    }
  }

  void take(const Option& option, const Argument& word, std::optional<Argument> attached) {
    if (option.roles.empty() || (!attached && (option.only_attached || words_.empty()))) {
      call_.items.push_back({option.spellings, Role::text, {{}, false, word.trail}});
      return;
    }
    for (const auto name : split(option.roles, "+")) {
      const Role role = role_named(name);
      if (attached) {
        call_.items.push_back({option.spellings, role, *attached});
        attached.reset();
      } else if (!words_.empty()) {
        // What looks like an abbreviation may be a flag that the table leaves out, before an operand.
        take_next(option, option.abbreviated && role == Role::text ? Role::any : role);
      }
      while (name.ends_with(repeats) && !words_.empty() && !looks_like_option(words_[0])) take_next(option, role);
    }
  }

  void take_next(const Option& option, Role role) {
    spill(words_[0]);
    call_.items.push_back({option.spellings, role, next()});
  }

  std::vector<Option> options_;
  std::span<const Argument> words_;
  Call& call_;
  std::optional<Argument> spilled_;
};

struct Form {
  std::vector<Role> roles;
  std::size_t repeated = npos;

  std::size_t place_of(std::size_t operand, std::size_t count) const {
    if (operand < repeated) return operand;
    const std::size_t from_end = count - operand;
    return from_end < roles.size() - repeated ? roles.size() - from_end : repeated;
  }
};

Form choose_form(const Program& program, const Call& call, std::size_t count) {
  for (const auto text : split(program.operands, "|")) {
    Form form;
    bool holds = true;
    for (const auto token : split(text, " ")) {
      if (token.starts_with('?')) {
        holds = holds && (token.substr(1) == std::to_string(count) || call.has(token.substr(1)));
        continue;
      }
      form.roles.push_back(role_named(token));
      if (token.ends_with(repeats) || starts_program(form.roles.back())) form.repeated = form.roles.size() - 1;
    }
    if (holds) return form;
  }
  return {};
}

// A word that may split can put anything into each role from `first` on.
void add_shifted(const Form& form, std::size_t first, const Argument& word, std::vector<Item>& items) {
  for (std::size_t place = first; place < form.roles.size(); ++place) {
    const Role role = starts_program(form.roles[place]) ? Role::script : form.roles[place];
    if (role != Role::text) items.push_back({{}, role, {{unknown_text}, true, word.trail}});
  }
}

void index_options(Call& call) {
  for (std::size_t at = 0; at < call.items.size(); ++at) {
    const std::string_view option = call.items[at].option;
    if (option.empty()) continue;
    std::erase_if(call.latest, [&](std::size_t earlier) { return call.items[earlier].option == option; });
    call.latest.push_back(at);
  }
}

}  // namespace

bool Item::is(std::string_view spellings) const {
  while (!option.empty()) {
    const auto comma = spellings.find(',');
    if (is_listed(option, spellings.substr(0, comma), ',')) return true;
    if (comma == npos) break;
    spellings.remove_prefix(comma + 1);
  }
  return false;
}

bool Call::has(std::string_view spellings) const { return value(spellings) != nullptr; }

const Argument* Call::value(std::string_view spellings) const {
  const auto found = std::find_if(latest.rbegin(), latest.rend(), [&](auto at) { return items[at].is(spellings); });
  return found == latest.rend() ? nullptr : &items[*found].value;
}

std::vector<Item> Call::given(std::string_view spellings) const {
  std::vector<Item> found;
  std::ranges::copy_if(items, std::back_inserter(found), [&](const Item& item) { return item.is(spellings); });
  return found;
}

void Call::give_up(std::string reason, Machine& machine) const {
  machine.run_script(with_step(unknown(), std::move(reason)), {}, {});
}

std::vector<Argument> Call::operands(Role role) const {
  std::vector<Argument> found;
  for (const auto& item : items) {
    if (item.option.empty() && item.role == role) found.push_back(item.value);
  }
  return found;
}

Call read_call(std::string_view name, const Program& program, std::span<const Argument> words) {
  Call call{name, words.front()};
  OptionReader reader(program, words.subspan(1), call);
  reader.read();
  index_options(call);

  const std::size_t count = std::ranges::count(call.items, std::string_view(), &Item::option);
  const Form form = choose_form(program, call, count);
  std::vector<Item> shifted;
  if (reader.spilled()) add_shifted(form, 0, *reader.spilled(), shifted);
  std::size_t operand = 0;
  for (auto& item : call.items) {
    if (!item.option.empty()) continue;
    const std::size_t place = form.place_of(operand++, count);
    if (place < form.roles.size()) item.role = form.roles[place];
    if (!item.value.may_split || !shifted.empty()) continue;
    add_shifted(form, place > form.repeated ? form.repeated : place + 1, item.value, shifted);
    // It may also be an option that names a file.
    if (shifted.empty() && item.role == Role::text) item.role = Role::any;
  }
  call.items.insert(call.items.begin(), shifted.begin(), shifted.end());
  for (auto& at : call.latest) at += shifted.size();
  return call;
}

}  // namespace postern::policy::shell::programs
