#include "policy/diff/render.h"

#include <algorithm>

#include <fmt/core.h>

#include "grammar/text/text.h"

namespace postern::policy::diff {
namespace {

using grammar::printable;

constexpr std::size_t longest_statement = 200;
constexpr std::size_t longest_comment = 60'000;  // GitHub takes 65,536 characters.

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string summary_of(const Report& report) {
  const std::size_t looser = std::ranges::count_if(report.changes, &Change::loosens);
  const std::size_t others = report.changes.size() - looser;
  if (report.result() == Result::undecided) return "Undecided: the new policy may be looser.";
  if (looser != 0) return fmt::format("{} the policy.", counted(looser, "change loosens", "changes loosen"));
  if (report.may_lack_tightenings)
    return "Nothing is loosened. The budget ran out before all other changes were found.";
  return others == 0 ? "Nothing is loosened, and no change was found." : "Nothing is loosened.";
}

std::string place_of(const Cause& cause) {
  return printable(fmt::format("{}{}:{}", cause.is_in_old ? "was " : "", cause.origin.file, cause.origin.line));
}

std::string statement_of(const Cause& cause) {
  const std::string& text = cause.origin.text;
  if (text.size() <= longest_statement) return printable(text);
  return printable(text.substr(0, std::min(text.rfind(' ', longest_statement), longest_statement))) + " ...";
}

std::string step_of(const Change& change) {
  const std::string step = printable(fmt::format("{} -> {}", change.from, change.to));
  return change.kind == Kind::approvers ? "approvers " + step : step;
}

std::string subject_of(const Change& change) {
  return change.example ? change.example->text() : printable(fmt::format("{} {}", name_of(change.kind), change.name));
}

std::string remarks_on(const Change& change) {
  const bool in_home = change.example && change.example->workspace_in_home;
  return fmt::format("{}{}", in_home ? ", where the workspace is inside the home folder" : "",
                     change.has_more ? ", and perhaps more of its patterns" : "");
}

bool have_one_cause(const Change& a, const Change& b) {
  return a.loosens == b.loosens && place_of(a.cause) == place_of(b.cause) && a.cause.origin.text == b.cause.origin.text;
}

// A code span in a table's cell. Its fence is longer than any run of backticks inside.
std::string code(const std::string& text) {
  std::string fence = "`";
  while (text.find(fence) != std::string::npos) fence += '`';
  std::string inside;
  std::size_t backslashes = 0;
  for (const char byte : text) {
    // Some renderers end the cell at a bar after an even number of backslashes.
    if (byte == '|') inside.append(backslashes % 2 + 1, '\\');
    backslashes = byte == '\\' ? backslashes + 1 : 0;
    inside += byte;
  }
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", inside);
}

std::string cause_cell(const Cause& cause) {
  return fmt::format("{} {}", code(place_of(cause)), code(statement_of(cause)));
}

class Comment {
 public:
  explicit Comment(std::string start) : text_(std::move(start)) {}

  void add_row(std::string_view heading, std::string_view columns, const std::string& row) {
    if (left_out_ != 0 || text_.size() + row.size() > longest_comment) {
      ++left_out_;
      return;
    }
    if (heading != heading_) text_ += fmt::format("\n#### {}\n\n{}\n", heading, columns);
    heading_ = heading;
    text_ += row;
  }

  std::string take() {
    if (left_out_ != 0)
      text_ +=
          fmt::format("\n{} not shown: `postern diff` lists them all.\n", counted(left_out_, "row is", "rows are"));
    return std::move(text_);
  }

 private:
  std::string text_;
  std::string_view heading_;
  std::size_t left_out_ = 0;
};

}  // namespace

std::string_view reason_of(const Undecided& undecided) {
  return undecided.out_of_budget ? "the budget ran out" : "it may loosen something, but no example shows it";
}

std::string as_text(const Report& report) {
  std::string text;
  const std::vector<Change>& changes = report.changes;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Change& change = changes[i];
    if (i == 0 || change.loosens != changes[i - 1].loosens) text += change.loosens ? "Loosened:\n" : "Not loosened:\n";
    text += fmt::format("  {}: {} ({}){}\n", step_of(change), subject_of(change), place_of(change.cause),
                        remarks_on(change));
    const bool is_last = i + 1 == changes.size() || !have_one_cause(change, changes[i + 1]);
    if (change.example && is_last) text += fmt::format("      {}\n", statement_of(change.cause));
  }
  if (!report.undecided.empty()) text += "Undecided:\n";
  for (const Undecided& each : report.undecided) {
    text += fmt::format("  {} ({})\n      {}\n", reason_of(each), place_of(each.cause), statement_of(each.cause));
  }
  return text + summary_of(report) + "\n";
}

std::string as_markdown(const Report& report) {
  Comment comment(fmt::format("### Postern: {}\n", summary_of(report)));
  const auto add_changes = [&](std::string_view heading, bool loosens) {
    for (const Change& change : report.changes) {
      if (change.loosens != loosens) continue;
      comment.add_row(heading, "| Change | Where | Because of |\n|---|---|---|",
                      fmt::format("| {} | {}{} | {} |\n", code(step_of(change)), code(subject_of(change)),
                                  remarks_on(change), cause_cell(change.cause)));
    }
  };
  add_changes("Loosened", true);
  for (const Undecided& each : report.undecided) {
    comment.add_row("Undecided", "| Statement | Why |\n|---|---|",
                    fmt::format("| {} | {} |\n", cause_cell(each.cause), reason_of(each)));
  }
  add_changes("Not loosened", false);
  return comment.take();
}

}  // namespace postern::policy::diff
