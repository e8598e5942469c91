#include "audit/verify/statements.h"

#include <algorithm>
#include <chrono>
#include <span>

#include <fmt/format.h>

#include "audit/record/moment.h"

namespace postern::audit {
namespace {

constexpr std::size_t max_runs_shown = 20;

std::string records_text(std::uint64_t first, std::uint64_t end) {
  return end - first == 1 ? fmt::format("Record {}", first) : fmt::format("Records {} to {}", first, end - 1);
}

std::string period_text(const Period& period) {
  if (period.records == 1) return fmt::format("Record {}, of {}.", period.first, period.from);
  const std::string records =
      period.has_gaps() ? fmt::format("{} of the records {} to {}", period.records, period.first, period.end - 1)
                        : records_text(period.first, period.end);
  return fmt::format("{}, from {} to {}.", records, period.from, period.until);
}

Statement proved(const Report& report) {
  if (report.size == 0) return {"Proved", {"The key signed a log with no records."}};
  if (report.whole.records == 0) return {"Proved", {"Nothing, since no record is here."}};
  Statement statement{"Proved", {period_text(report.whole)}};
  if (!report.is_part()) {
    statement.lines.emplace_back("The key signed exactly these: none was changed, removed, added or moved without it.");
  } else {
    statement.lines.push_back(fmt::format("Each is unchanged, and in its place in a log of {} that the key signed.",
                                          count_of(report.size, "record", "records")));
    if (!report.whole.has_gaps()) statement.lines.emplace_back("None is missing between the first and the last.");
  }
  statement.lines.push_back(fmt::format("Each policy that they name is here, unchanged ({}).",
                                        count_of(report.policies.size(), "policy", "policies")));
  return statement;
}

Statement left_out(const Report& report) {
  const auto& [archived, selection] = report.extent;
  Statement statement{"A part cannot show",
                      {fmt::format("What the other {} of the log say.",
                                   count_of(report.size - report.whole.records, "record", "records"))}};
  if (selection) {
    statement.lines.push_back(fmt::format("That these are all {}: only the key's holder says so.", *selection));
  }
  if (archived > 0) {
    statement.lines.push_back(records_text(0, archived) + ": moved to an archive. Add it with --archive.");
  }
  return statement;
}

std::string sighting_text(const Sighting& sighting) {
  return fmt::format("The witness {} saw the log with {} at {}.", sighting.witness,
                     count_of(sighting.size, "record", "records"), time_of(sighting));
}

Statement anchored(const Report& report) {
  if (report.anchored.records == 0) {
    return {"Anchored",
            {"No period. Whoever holds the signing key could have rewritten this log or cut its tail.",
             "Pass a checkpoint that was kept on another machine with --previous, or a witness's key with --witness."}};
  }
  Statement statement{"Anchored",
                      {period_text(report.anchored),
                       "Even the key's holder has not changed these since their checkpoint left the machine."}};
  for (const Sighting& sighting : report.sightings) statement.lines.push_back(sighting_text(sighting));
  if (report.anchored.end < report.whole.end) {
    statement.lines.push_back(records_text(report.anchored.end, report.whole.end) + ": not anchored, only signed.");
  }
  return statement;
}

Statement key_changes(const Report& report) {
  Statement statement{"Changes of key, each signed by both keys", {}};
  for (const auto& [head, from, to] : report.handovers) {
    statement.lines.push_back(fmt::format("After {}, {} handed over to {}", count_of(head.size, "record", "records"),
                                          from.label(), to.text()));
  }
  return statement;
}

Statement restarted(const RestartNotice& restart) {
  return {"This log took the place of a damaged one",
          {restart.replaced.empty() ? "That log's name and size were lost too."
                                    : fmt::format("That was {}, with at least {}. Nothing here proves them.",
                                                  restart.replaced, count_of(restart.records, "record", "records")),
           "The cause: " + restart.cause}};
}

Statement beyond_any_log() {
  return {"No log can prove",
          {"That nothing was done outside Postern, or after the last record here.",
           "That the machine's clock was right, or that whoever controls it recorded the truth."}};
}

template <typename Run>
Statement list_runs(std::string heading, const std::vector<Run>& runs, const auto& describe) {
  Statement statement{std::move(heading), {}};
  for (std::size_t i = 0; i < runs.size() && i < max_runs_shown; ++i) statement.lines.push_back(describe(runs[i]));
  if (runs.size() > max_runs_shown) {
    statement.lines.push_back(fmt::format("And {} more; see --json.", runs.size() - max_runs_shown));
  }
  return statement;
}

Statement without_end(const Report& report) {
  const Runs& runs = report.runs;
  Statement statement = list_runs("Runs with no end", runs.without_end, [](const RunStart& start) {
    return fmt::format("{}, started at {} (record {})", start.run, start.time, start.seq);
  });
  if (!runs.without_end.empty()) {
    statement.lines.emplace_back(report.extent.selection
                                     ? "Each is still running, or died, or ends outside this part."
                                     : "Each is still running, or died, or had its last records cut off.");
  }
  if (!runs.lists_are_complete) statement.lines.emplace_back("There were too many runs to follow them all.");
  if (statement.lines.empty())
    statement.lines.emplace_back(report.is_part() ? "None of those that start in this part." : "None.");
  return statement;
}

Statement unknown_outcomes(const Report& report) {
  constexpr std::size_t max_shown = 10;
  const auto& [decisions, is_complete] = report.unknown;
  Statement statement{"Network actions whose outcome is unknown", {}};
  if (!decisions.empty()) {
    const auto shown = std::span(decisions).first(std::min(decisions.size(), max_shown));
    statement.lines.push_back(fmt::format("{} no outcome: {} {}{}.",
                                          count_of(decisions.size(), "decision has", "decisions have"),
                                          decisions.size() == 1 ? "record" : "records", fmt::join(shown, ", "),
                                          shown.size() < decisions.size() ? " and more; see --json" : ""));
    statement.lines.push_back(
        fmt::format("Each may or may not have taken place. It is still under way, or its run died, or its outcome {}.",
                    report.extent.selection ? "is outside this part" : "was lost"));
  }
  if (!is_complete) statement.lines.emplace_back("There may be more: there were too many to follow them all.");
  if (statement.lines.empty()) statement.lines.emplace_back(report.is_part() ? "None in this part." : "None.");
  return statement;
}

}  // namespace

std::string count_of(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::vector<Statement> statements_of(const Report& report) {
  std::vector<Statement> statements{proved(report), anchored(report)};
  if (report.is_part()) statements.push_back(left_out(report));
  if (report.restart) statements.push_back(restarted(*report.restart));
  if (!report.handovers.empty()) statements.push_back(key_changes(report));
  statements.push_back(without_end(report));
  if (!report.runs.found_dead.empty()) {
    statements.push_back(list_runs("Runs that were found dead, whose last outcomes may be missing",
                                   report.runs.found_dead, [](const std::string& run) { return run; }));
  }
  statements.push_back(unknown_outcomes(report));
  statements.push_back(beyond_any_log());
  return statements;
}

std::vector<Statement> statements_of_proof(const Report& report) {
  Statement anchor{"Anchored", {}};
  for (const Sighting& sighting : report.sightings) anchor.lines.push_back(sighting_text(sighting));
  if (anchor.lines.empty())
    anchor.lines.emplace_back("No. Whoever holds the signing key could have made this record up.");
  return {
      {"Proved",
       {period_text(report.whole), fmt::format("It is unchanged, and in its place in a log of {} that the key signed.",
                                               count_of(report.size, "record", "records"))}},
      anchor,
      {"A proof cannot show", {"What the log's other records say, or what is in a policy that this one names."}},
      beyond_any_log()};
}

std::string time_of(const Sighting& sighting) {
  constexpr std::uint64_t latest = 253'402'300'799;  // The end of the year 9999.
  const std::chrono::seconds since_1970(std::min(sighting.time, latest));
  return record_time(std::chrono::sys_seconds(since_1970));
}

}  // namespace postern::audit
