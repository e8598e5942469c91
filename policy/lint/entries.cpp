// The classic slips in a settings file's permission rules. They are read from the JSON, since some become no statement.
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "grammar/json/json.h"
#include "grammar/text/text.h"
#include "policy/decide/decide.h"
#include "policy/lint/checks.h"
#include "policy/lint/edits.h"

namespace postern::policy::lint {
namespace {

using grammar::json::Value;

constexpr std::string_view programs_with_subcommands =
    "apt apt-get aws az brew bun bundle cargo composer deno docker dotnet gcloud gem gh git go gradle helm kubectl mvn "
    "npm pip pip3 pnpm podman poetry systemctl terraform uv yarn";
// To allow `pwd` alone is no slip, and of a program that is not here nothing is known.
constexpr std::string_view programs_with_operands =
    "awk bash cat chmod chown cp curl diff echo find grep head jq kill ln ls mkdir mv node npx python python3 rg rm "
    "rsync scp sed sh ssh sudo tail tar touch unzip wc wget which";
// A project may well have its own `/bin` or `/lib`.
constexpr std::string_view system_folders =
    "Applications Library System Users Volumes boot dev etc home mnt opt private proc root run sbin srv sys tmp usr "
    "var";

bool is_among(std::string_view word, std::string_view words) {
  const std::vector<std::string_view> all = grammar::split(words, " ");
  return std::ranges::find(all, word) != all.end();
}

const Value* member_of(const Value& object, std::string_view key) {
  const auto found = std::ranges::find(object.items, key, &Value::key);
  return found != object.items.end() ? &*found : nullptr;
}

// Whether these words are hardly ever a whole command.
bool looks_unfinished(const std::vector<std::string_view>& words, Verdict verdict) {
  const bool has_subcommands = is_among(words.front(), programs_with_subcommands);
  if (verdict == Verdict::allow) {
    return words.size() == 1 && (has_subcommands || is_among(words.front(), programs_with_operands));
  }
  return words.size() == 1 || (words.size() == 2 && has_subcommands) || words.back().starts_with('-');
}

class EntryList {
 public:
  EntryList(const Case& subject, const Unit& unit, Verdict verdict, Findings& findings)
      : subject_(subject), source_(unit.syntax.source), verdict_(verdict), findings_(findings) {}

  void check(const Value& list) {
    for (const Value& entry : list.items) texts_.insert(entry.text);
    for (const Value& entry : list.items) {
      const std::string_view text = entry.text;
      const std::size_t open = text.find('(');
      if (open == npos || !text.ends_with(')')) continue;
      const std::string_view tool = text.substr(0, open);
      const std::string_view specifier = text.substr(open + 1, text.size() - open - 2);
      if (tool == "Bash") check_command(entry, specifier);
      if (tool == "Read" || tool == "Edit") check_path(entry, tool, specifier);
    }
  }

 private:
  void check_command(const Value& entry, std::string_view command) {
    if (command.ends_with(" :*")) {
      findings_.push_back({Code::settings_entry,
                           {grammar::Severity::warning,
                            {source_, entry.span},
                            "a last `:*` stands for any arguments, so this matches without a colon too"}});
    }
    const std::vector<std::string_view> words = grammar::split(command, " ");
    if (words.empty() || command.find_first_of("*|&;<>:\"'") != npos || !looks_unfinished(words, verdict_)) return;
    ExecAction longer{{words.begin(), words.end()}};
    longer.words.emplace_back("ARGUMENT");
    const Decision decision = decide(subject_.policy, {longer, subject_.now});
    if (decision.basis == Basis::rules && decision.verdict >= verdict_) return;

    const std::string meant = fmt::format("Bash({} *)", command);
    report(entry, Code::bare_command,
           fmt::format("this matches only `{}` with {} arguments", command, words.size() > 1 ? "no more" : "no"),
           fmt::format("write {} to match it with or without them", meant), meant);
  }

  void check_path(const Value& entry, std::string_view tool, std::string_view path) {
    if (!path.starts_with('/') || !is_among(path.substr(1, path.find('/', 1) - 1), system_folders)) return;
    const std::string meant = fmt::format("{}(/{})", tool, path);
    if (texts_.contains(meant)) return;
    report(entry, Code::relative_path,
           fmt::format("`{}` is not absolute: one slash starts at the project, or at this file's folder", path),
           fmt::format("write {}", meant), meant);
  }

  void report(const Value& entry, Code code, std::string message, std::string help, const std::string& meant) {
    const grammar::Span& span = entry.span;
    findings_.push_back({code, {grammar::Severity::warning, {source_, span}, std::move(message), std::move(help)}});
    // With an escape in it, the new text would need one too.
    if (text_at(*source_, span) != fmt::format("\"{}\"", entry.text)) return;
    findings_.back().fix = {"Change it to " + meant,
                            {{{span.line, span.column + 1}, {span.line, span.column + span.length - 1}, meant}}};
  }

  const Case& subject_;
  std::shared_ptr<const grammar::Source> source_;
  Verdict verdict_;
  Findings& findings_;
  std::set<std::string_view> texts_;
};

}  // namespace

void check_entries(const Case& subject, Findings& findings) {
  for (const Unit* unit : subject.outline.units()) {
    if (!is_settings(*unit->syntax.source)) continue;
    grammar::Diagnostics reported_when_loaded;
    const std::optional<Value> document = grammar::json::parse(unit->syntax.source, reported_when_loaded);
    const Value* permissions = document ? member_of(*document, "permissions") : nullptr;
    if (permissions == nullptr) continue;
    for (const Verdict verdict : {Verdict::allow, Verdict::ask, Verdict::deny}) {
      const Value* list = member_of(*permissions, name_of(verdict));
      if (list != nullptr) EntryList(subject, *unit, verdict, findings).check(*list);
    }
  }
}

}  // namespace postern::policy::lint
