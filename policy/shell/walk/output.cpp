// What a command prints, for the few whose output often becomes a path or a script.
#include <algorithm>

#include "grammar/text/text.h"
#include "policy/shell/walk/shell.h"
#include "policy/shell/walk/text_operations.h"

namespace postern::policy::shell {
namespace {

using Output = std::optional<Argument>;

Output line(const std::string& text) { return Argument{text + "\n"}; }

Output number() {
  Argument text = Value::number().items[0];
  text.text += '\n';
  return text;
}

bool are(Words words, std::initializer_list<std::string_view> texts) {
  return std::ranges::equal(words, texts, {}, &Argument::text);
}

bool is_operand(const Argument& word) { return word.is_known() && !word.text.empty() && word.text[0] != '-'; }

// The meaning of a backslash before `letter`, where all shells agree.
std::optional<char> escaped(char letter) {
  const std::size_t at = std::string_view("nt\\").find(letter);
  return at == npos ? std::nullopt : std::optional("\n\t\\"[at]);
}

Output echo(Shell& /*shell*/, Words words) {
  const bool ends_line = words.empty() || words[0].text != "-n";
  if (!ends_line) words = words.subspan(1);
  if (!words.empty() &&
      (words[0].text.starts_with('-') || (words[0].text.starts_with(unknown_text) && words[0].numbers == 0))) {
    return std::nullopt;
  }
  Argument text;
  for (const Argument& word : words) {
    if (word.may_split || word.text.find('\\') != npos) return std::nullopt;
    if (&word != words.data()) text.text += ' ';
    append(text, word);
  }
  if (ends_line) text.text += '\n';
  return text;
}

// Goes through the format once, and takes what it uses from `values`.
bool format_once(std::string_view format, Words& values, Argument& text) {
  for (std::size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%' && format[at] != '\\') {
      text.text += format[at];
      continue;
    }
    const std::string_view code = format.substr(at++, 2);
    if (code == "%s" && !values.empty()) {
      append(text, values[0]);
      values = values.subspan(1);
    } else if (const auto letter = code[0] == '\\' && code.size() == 2 ? escaped(code[1]) : std::nullopt) {
      text.text += *letter;
    } else if (code != "%s") {
      return false;
    }
  }
  return true;
}

Output printf(Shell& shell, Words words) {
  if (words.empty() || !words[0].is_known() || words[0].text.starts_with('-') ||
      std::ranges::any_of(words, &Argument::may_split))
    return std::nullopt;
  Argument text;
  for (Words values = words.subspan(1);;) {
    const std::size_t before = values.size();
    shell.budget.bytes.spend(words[0].text.size());
    if (!format_once(words[0].text, values, text)) return std::nullopt;
    if (values.empty() || values.size() == before) return text;
  }
}

Output cat(Shell& shell, Words words) { return words.empty() ? shell.input : std::nullopt; }

Output pwd(Shell& shell, Words words) {
  if (are(words, {"-P"}) || shell.state.is_on("physical")) return line(shell.files.real_path(place_of(shell), {"."}));
  return words.empty() ? line(place_of(shell).folder) : std::nullopt;
}

std::string without_final_slashes(const std::string& path) {
  return path.substr(0, std::max<std::size_t>(1, path.find_last_not_of('/') + 1));
}

Output dirname(Shell& /*shell*/, Words words) {
  if (words.size() != 1 || !is_operand(words[0])) return std::nullopt;
  const std::string path = without_final_slashes(words[0].text);
  const std::size_t slash = path.rfind('/');
  return line(slash == npos ? "." : without_final_slashes(path.substr(0, slash + 1)));
}

Output basename(Shell& /*shell*/, Words words) {
  if (words.empty() || words.size() > 2 || !std::ranges::all_of(words, is_operand)) return std::nullopt;
  std::string name = without_final_slashes(words[0].text);
  if (name != "/") name.erase(0, name.rfind('/') + 1);
  if (words.size() == 2 && name != words[1].text && name.ends_with(words[1].text)) {
    name.resize(name.size() - words[1].text.size());
  }
  return line(name);
}

Output realpath(Shell& shell, Words words) {
  if (words.size() != 1 || !is_operand(words[0])) return std::nullopt;
  const std::string path = shell.files.real_path(place_of(shell), words[0]);
  return Argument{path}.is_known() && shell.files.exists(path) ? line(path) : std::nullopt;
}

Output readlink(Shell& shell, Words words) {
  return !words.empty() && words[0].text == "-f" ? realpath(shell, words.subspan(1)) : std::nullopt;
}

// The name is new, so any other new name stands for it.
Output mktemp(Shell& shell, Words words) {
  const bool makes_folder = are(words, {"-d"});
  if (!words.empty() && !makes_folder) return std::nullopt;
  const Argument folder = shell.state.has("TMPDIR") ? text_of(shell, "TMPDIR") : Argument{};
  const Argument path{(folder.text.empty() ? "/tmp" : folder.text) +
                      (makes_folder ? "/tmp.XXXXXXXXXD" : "/tmp.XXXXXXXXXX")};
  if (makes_folder) shell.files.make_folder(place_of(shell), path);
  return line(path.text);
}

Output git(Shell& shell, Words words) {
  if (!are(words, {"rev-parse", "--show-toplevel"}) || shell.state.has("GIT_DIR") || shell.state.has("GIT_WORK_TREE")) {
    return std::nullopt;
  }
  const auto top = shell.files.repository_top(shell.files.real_path(place_of(shell), {"."}));
  return top ? line(*top) : std::nullopt;
}

Output which(Shell& shell, Words words) {
  if (words.size() != 1 || !is_operand(words[0]) || !text_of(shell, "PATH").is_known()) return std::nullopt;
  const std::vector<std::string> paths = find_program(shell, words[0].text);
  return paths.empty() ? std::nullopt : line(paths.front());
}

Output command(Shell& shell, Words words) {
  if (words.size() != 2 || words[0].text != "-v") return std::nullopt;
  const std::string& name = words[1].text;
  if (find_builtin(name) != nullptr || shell.state.has(key::function(name))) return std::nullopt;
  return which(shell, words.subspan(1));
}

Output seq(Shell& /*shell*/, Words words) {
  constexpr long most = 1000;
  if (words.empty() || words.size() > 2) return std::nullopt;
  const std::optional<long> first = words.size() == 2 ? whole_number(words[0].text) : 1;
  const std::optional<long> last = whole_number(words.back().text);
  if (!first || !last || *last - *first >= most) return std::nullopt;
  Argument text;
  for (long each = *first; each <= *last; ++each) text.text += std::to_string(each) + "\n";
  return text;
}

Output date(Shell& /*shell*/, Words words) {
  if (words.size() != 1 || !words[0].text.starts_with('+') || !words[0].is_known()) return std::nullopt;
  Argument text;
  const std::string& format = words[0].text;
  for (std::size_t at = 1; at < format.size(); ++at) {
    if (format[at] != '%') {
      text.text += format[at];
    } else if (std::string_view("sYymdHMSNF").find(format[++at]) != npos) {
      append(text, Value::number().items[0]);
    } else {
      return std::nullopt;
    }
  }
  text.text += '\n';
  return text;
}

Output wc(Shell& /*shell*/, Words words) {
  return are(words, {"-l"}) || are(words, {"-c"}) || are(words, {"-w"}) ? number() : std::nullopt;
}

Output nproc(Shell& /*shell*/, Words words) { return words.empty() ? number() : std::nullopt; }
Output id(Shell& /*shell*/, Words words) { return are(words, {"-u"}) || are(words, {"-g"}) ? number() : std::nullopt; }

}  // namespace

std::optional<Argument> output_of(Shell& shell, Words words) {
  static const std::unordered_map<std::string_view, Output (*)(Shell&, Words)> printers{
      {"echo", echo},       {"printf", printf},     {"cat", cat},           {"pwd", pwd},
      {"dirname", dirname}, {"basename", basename}, {"realpath", realpath}, {"readlink", readlink},
      {"mktemp", mktemp},   {"git", git},           {"which", which},       {"command", command},
      {"seq", seq},         {"date", date},         {"nproc", nproc},       {"id", id},
      {"wc", wc},
  };
  const auto found = printers.find(words[0].text);
  return found == printers.end() ? std::nullopt : found->second(shell, words.subspan(1));
}

void print_output(Shell& shell, Words words) {
  // Each addition copies what was printed before.
  constexpr std::size_t longest = 4096;
  if (!shell.is_captured) return;
  const Output text = output_of(shell, words);
  if (!text) return print_unknown(shell);
  shell.state.change_each(key::output, [&](Value& printed) {
    if (!printed.has_known_length() || printed.items[0].text.size() > longest) {
      printed = Value::unknown();
    } else {
      append(printed.items[0], *text);
    }
  });
}

void print_unknown(Shell& shell) {
  if (shell.is_captured) shell.state.set(key::output, Value::unknown());
}

}  // namespace postern::policy::shell
