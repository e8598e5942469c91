#include <cstdio>
#include <cstdlib>
#include <memory>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "grammar/shell/parse.h"
#include "grammar/shell/parser.h"
#include "tests/grammar/shell/printer.h"

namespace postern::grammar::shell::testing {
namespace {

int below(int count) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, count)); }
bool coin() { return below(2) == 1; }

std::string one_of(std::initializer_list<const char*> choices) {
  return std::data(choices)[below(static_cast<int>(choices.size()))];
}

template <typename Make>
auto several(int least, int most, Make make) {
  std::vector<decltype(make())> items;
  for (int count = least + below(most - least + 1); count > 0; --count) items.push_back(make());
  return items;
}

std::string joined(int least, int most, std::initializer_list<const char*> choices) {
  std::string text;
  for (const std::string& piece : several(least, most, [&] { return one_of(choices); })) text += piece;
  return text;
}

Word bare(std::string text) { return {{{Literal{std::move(text)}}}}; }

// Makes random trees, nested no deeper than `depth`.
struct Trees {
  int depth = 0;
  bool in_substitution = false;

  Trees inner() const { return {depth - 1, in_substitution}; }

  static Word sum() { return {{{Parameter{.name = "n"}}, {Literal{one_of({"+1", "<2", " * (3 - a[4])"})}}}}; }

  Part expansion(bool quoted) const {
    const int kind = below(depth > 0 ? 4 : 2);
    if (kind == 0) return {Parameter{.name = one_of({"1", "@", "?", "#"}), .braced = coin()}, quoted};
    if (kind == 1) return {Arithmetic{sum()}, quoted};
    if (kind == 2) {
      return {Substitution{static_cast<Substitution::Kind>(below(quoted ? 1 : 3)), Trees{depth - 1, true}.list(0)},
              quoted};
    }
    Parameter parameter{.name = "a", .operation = quoted ? "%%" : one_of({":-", "+", "##", "^^"})};
    if (coin()) parameter.prefix = Parameter::Prefix::indirect;
    if (coin()) parameter.subscript = sum();
    parameter.operand = inner().word(/*with_globs=*/false);
    return {std::move(parameter), quoted};
  }

  Word word(bool with_globs = true) const {
    Word result;
    for (int count = 1 + below(3); count > 0; --count) {
      const int kind = below(with_globs ? 8 : 7);
      if (kind < 3) {
        append_literal(result, one_of({"a", "./b", "*.c", "~", "é"}), false);
      } else if (kind < 5) {
        append_literal(result, joined(0, 3, {"'", "\"", "\\", "$", "`", " ", "\n", ";", "#", ")", "}", "if"}), true);
      } else if (kind < 7) {
        result.parts.push_back(expansion(coin()));
      } else {
        result.parts.push_back({ExtendedGlob{'+', bare("a|(b c)")}});
      }
    }
    return result;
  }

  std::vector<Word> words(int least) const {
    return several(least, 2, [&] { return word(); });
  }

  Redirection redirection() const {
    using Kind = Redirection::Kind;
    const auto kind = static_cast<Kind>(below(in_substitution ? 10 : 11));
    const std::string descriptor =
        kind == Kind::output_both || kind == Kind::append_both ? "" : one_of({"", "2", "{f}"});
    if (kind == Kind::duplicate_output) return {kind, descriptor, Box(bare(one_of({"1", "-"})))};
    if (kind != Kind::here_document) return {kind, descriptor, Box(word())};
    Word body{{expansion(true)}};
    append_literal(body, joined(0, 4, {"'", "\"", "\\", "$", "`", "\t", "\n", ")"}) + "\n", true);
    return {kind, descriptor, Box(std::move(body))};
  }

  Assignment assignment() const {
    return {"v", coin() ? std::optional(sum()) : std::nullopt, coin(),
            in_substitution || coin() ? word() : Word{{{Array{words(0)}}}}};
  }

  Case::Item case_item() const { return {words(1), list(0), static_cast<Case::Ending>(below(3))}; }

  Command compound() const {
    switch (below(9)) {
      case 0: return {Subshell{list(1)}};
      case 1: return {Group{list(1)}};
      case 2: return {If{several(1, 2, [&] { return If::Branch{list(1), list(1)}; }), list(0)}};
      case 3: return {While{coin(), list(1), list(1)}};
      case 4: return {For{coin(), "i", coin() ? std::optional(words(0)) : std::nullopt, list(1)}};
      case 5: return {ArithmeticFor{bare("i = 0; i < 3; ++i"), list(1)}};
      case 6: return {Case{word(), several(0, 2, [&] { return case_item(); })}};
      case 7: return {Test{{bare("!"), word(), bare(one_of({"==", "<", "&&", "=~"})), word(/*with_globs=*/false)}}};
      default: return {ArithmeticCommand{sum()}};
    }
  }

  Command command() const {
    const int kind = depth > 0 ? below(10) : 0;
    if (kind == 9 && !in_substitution) return {Coprocess{bare("name"), Box(inner().compound())}};
    if (kind == 8) return {Function{"f", Box(inner().compound())}};
    Command result =
        kind > 4 ? inner().compound() : Command{Simple{several(0, 1, [&] { return assignment(); }), words(1)}};
    result.redirections = several(0, 1, [&] { return redirection(); });
    return result;
  }

  AndOr and_or() const {
    AndOr result{.background = coin()};
    do {
      result.pipelines.push_back({static_cast<Pipeline::Condition>(result.pipelines.empty() ? 0 : 1 + below(2)), coin(),
                                  coin(), several(1, 1 + below(2), [&] { return command(); })});
    } while (result.pipelines.size() < 3 && below(6) == 5);
    return result;
  }

  List list(int least) const {
    return {several(least, 1 + below(2), [&] { return and_or(); })};
  }
};

RC_GTEST_PROP(ShellParser, ReadsAPrintedTreeAsTheSameTree, ()) {
  const List list = *rc::gen::noShrink(rc::gen::exec([] { return Trees{2}.list(1); }));
  const std::string text = print(list).text;
  const auto result = parse(text);
  RC_LOG() << text;
  if (const auto* failure = std::get_if<Failure>(&result)) RC_FAIL(failure->message);
  const bool is_same = std::get<List>(result) == list;
  RC_ASSERT(is_same);
}

std::string literal_word() {
  std::string word = one_of({"a", "''", "\\ "});
  for (int count = below(4); count > 0; --count) {
    const int kind = below(4);
    if (kind == 0) {
      word += joined(1, 2, {"a", "é", "#", "=", "]", "$%", "\\\n", "\\\\", "\\'", "\\\"", "\\$", "\\;", "\\n", "\r"});
    } else if (kind == 1) {
      word += "'" + joined(0, 3, {"a", "\\", "\n", "\"", "$a", "`", " ", "*"}) + "'";
    } else if (kind == 2) {
      word += one_of({"\"", "$\""}) +
              joined(0, 3, {"a", "'", "$ ", "$'", "\n", "\\\n", "\\\\", "\\\"", "\\$", "\\`", "\\a", "\\'", "\\}"}) +
              '"';
    } else {
      word += "$'" +
              joined(0, 5, {"1",   "7",   "f",   "00e9", "}",   "?",   "\"",  "\n",  "\\\n", "\\\\", "\\'", "\\\"",
                            "\\a", "\\E", "\\n", "\\q",  "\\0", "\\4", "\\8", "\\x", "\\x{", "\\u",  "\\U", "\\c"}) +
              "'";
    }
  }
  return word;
}

std::string output_of_bash(const std::string& script) {
  setenv("POSTERN_TEST_SCRIPT", script.c_str(), 1);
  // NOLINTNEXTLINE(bugprone-command-processor): a real shell is the oracle.
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen("LC_ALL=C.UTF-8 bash -c \"$POSTERN_TEST_SCRIPT\"", "r"),
                                                   pclose);
  RC_ASSERT(pipe != nullptr);
  std::string output;
  for (int c = std::fgetc(pipe.get()); c != EOF; c = std::fgetc(pipe.get())) output += static_cast<char>(c);
  return output;
}

RC_GTEST_PROP(ShellParser, GivesLiteralWordsTheValuesThatBashDoes, ()) {
  const auto words = *rc::gen::noShrink(rc::gen::exec([] { return several(50, 50, literal_word); }));
  std::string script = "printf '%s\\0'";
  for (const std::string& word : words) script += ' ' + word;
  const std::string output = output_of_bash(script);
  std::size_t start = 0;
  for (const std::string& word : words) {
    const List list = std::get<List>(parse(": " + word));
    const std::string in_bash = output.substr(start, output.find('\0', start) - start);
    const std::string ours =
        literal_text(std::get<Simple>(list.items.at(0).pipelines.at(0).commands.at(0).node).words.at(1)).value();
    if (ours != in_bash) RC_LOG() << word;
    RC_ASSERT(ours == in_bash);
    start += in_bash.size() + 1;
  }
}

}  // namespace
}  // namespace postern::grammar::shell::testing
