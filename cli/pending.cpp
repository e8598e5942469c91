#include <nlohmann/json.hpp>

#include "cli/approvals.h"
#include "cli/commands.h"
#include "cli/json_output.h"

namespace postern::cli {
namespace {

struct PendingFlags {
  ApproverFlags approver;
  bool watch = false;
};

int list_pending(const ApproverFlags& flags) {
  std::vector<gateway::RequestView> views;
  for (gateway::Inbox::Entry& entry : flags.inbox().list({})) {
    if (!entry.view.is_approved) views.push_back(std::move(entry.view));
  }
  if (flags.json()) {
    print_json(views);
    return exit_status::fine;
  }
  for (const gateway::RequestView& view : views) print_exactly(describe_request(view) + "\n");
  print_exactly(views.empty() ? "Nothing waits for approval.\n"
                              : "Answer with `postern approve ID` or `postern deny ID --reason TEXT`.\n");
  return exit_status::fine;
}

}  // namespace

void add_pending(Command& postern) {
  const auto flags = std::make_shared<PendingFlags>();
  Command& command = postern.subcommand("pending", "List the requests that wait for approval");
  command.flag("-w,--watch", flags->watch, "Show each request as it comes; on a terminal, answer it with one key");
  flags->approver.add_to(command);
  command.footer("Example:\n  postern pending --watch").runs([flags] {
    return flags->watch ? watch_inbox(flags->approver) : list_pending(flags->approver);
  });
}

}  // namespace postern::cli
