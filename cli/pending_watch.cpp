#include <termios.h>

#include <algorithm>
#include <iostream>
#include <set>
#include <thread>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/approvals.h"
#include "cli/json_output.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "sandbox/os/io.h"
#include "sandbox/terminal/user_terminal.h"

namespace postern::cli {
namespace {

using namespace std::chrono_literals;
using Entry = gateway::Inbox::Entry;

constexpr auto look_interval = 250ms;
// A key that was meant for one request must not answer the next.
constexpr auto reading_time = 500ms;

std::vector<std::string> waiting_ids(const gateway::Inbox& inbox) {
  std::vector<std::string> ids;
  for (const Entry& entry : inbox.list({}, /*ids_only=*/true)) {
    if (!entry.view.is_approved) ids.push_back(entry.view.id);
  }
  return ids;
}

[[noreturn]] void stream(const ApproverFlags& flags) {
  const gateway::Inbox inbox = flags.inbox();
  for (std::set<std::string> shown;; std::this_thread::sleep_for(look_interval)) {
    const std::vector<std::string> ids = waiting_ids(inbox);
    for (const std::string& id : ids) {
      if (shown.contains(id)) continue;
      for (const Entry& entry : inbox.list(id)) {
        flags.json() ? print_json(entry.view) : print_exactly(describe_request(entry.view) + "\n");
      }
      shown.insert(id);
    }
    std::erase_if(shown, [&](const std::string& id) { return std::ranges::count(ids, id) == 0; });
  }
}

// Shows one request at a time, and the keys apply to that one alone.
class LiveInbox {
 public:
  explicit LiveInbox(const ApproverFlags& flags) : flags_(flags) {}

  void run() {
    do {
      terminal_.make_raw(sandbox::UserTerminal::Raw::input);
      refresh();
    } while (!sandbox::becomes_readable(STDIN_FILENO, look_interval) || take_key());
    set_prompt({});
  }

 private:
  void refresh() {
    const std::vector<std::string> ids = waiting_ids(inbox_);
    if (current_ && std::ranges::count(ids, current_->view.id) == 0) {
      set_prompt({});
      print_exactly("It no longer waits.\n");
      current_.reset();
    }
    const auto next = std::ranges::find_if(ids, [&](const std::string& id) { return !passed_.contains(id); });
    if (!current_ && next != ids.end()) show(*next);
    if (current_) {
      const std::string more = ids.size() > 1 ? fmt::format(" ({} more)", ids.size() - 1) : "";
      set_prompt("[a]pprove, [d]eny, deny with a [r]eason, [s]kip, [q]uit" + more + " ");
    } else {
      set_prompt(ids.empty() ? "Nothing waits for approval. [q]uit " : "Nothing new waits. [s]how the rest, [q]uit ");
    }
  }

  void show(const std::string& id) {
    std::vector<Entry> found = inbox_.list(id);
    if (found.size() != 1) return;
    current_ = std::move(found.front());
    set_prompt({});
    print_exactly("\a\n" + describe_request(current_->view));
    std::this_thread::sleep_for(reading_time);
    ::tcflush(STDIN_FILENO, TCIFLUSH);
  }

  void set_prompt(const std::string& prompt) {
    if (prompt != std::exchange(prompt_, prompt)) print_exactly("\r\x1b[K" + prompt);
  }

  // Returns whether to go on.
  bool take_key() {
    std::string keys(64, '\0');
    keys.resize(std::max<ssize_t>(::read(STDIN_FILENO, keys.data(), keys.size()), 0));
    if (keys.empty() || keys == "q" || keys == "\x03" || keys == "\x04") return false;
    // Several bytes at once are an arrow key or a paste.
    if (keys == "s" && !current_) passed_.clear();
    if (current_ && (keys == "a" || keys == "d" || keys == "r" || keys == "s")) settle(keys.front());
    return true;
  }

  void settle(char key) {
    const Entry entry = std::exchange(current_, std::nullopt).value();
    passed_.insert(entry.view.id);
    set_prompt({});
    if (key == 's') return;
    terminal_.restore();  // For a reason or a passphrase.
    std::string reason;
    if (key == 'r') {
      print_exactly("Reason: ");
      std::getline(std::cin, reason);
    }
    try {
      flags_.answer(entry, key == 'a', reason);
    } catch (const grammar::BadValue& error) {
      print_exactly(grammar::printable(error.what() + (error.help().empty() ? "" : "; " + error.help())) + "\n");
    } catch (const std::runtime_error& error) {
      print_exactly(grammar::printable(error.what()) + "\n");
    }
  }

  const ApproverFlags& flags_;
  gateway::Inbox inbox_ = flags_.inbox();
  sandbox::UserTerminal terminal_{sandbox::duplicate(STDIN_FILENO)};
  std::optional<Entry> current_;
  std::set<std::string> passed_;
  std::string prompt_;
};

}  // namespace

int watch_inbox(const ApproverFlags& flags) {
  if (flags.json() || ::isatty(STDIN_FILENO) != 1 || ::isatty(STDOUT_FILENO) != 1) stream(flags);
  LiveInbox(flags).run();
  return exit_status::fine;
}

}  // namespace postern::cli
