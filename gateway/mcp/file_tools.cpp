#include <sys/stat.h>

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "gateway/approvals/view/masking.h"
#include "gateway/hooks/judging/settle.h"
#include "gateway/mcp/call.h"
#include "gateway/mcp/tools.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/ir/time.h"

namespace postern::gateway::mcp {
namespace {

namespace request = sandbox::steward::request;
using grammar::printable;
using policy::Access;
using policy::Verdict;
using sandbox::steward::Message;
using sandbox::steward::number_in;

// One call on one path. The steward is given only where the path led when it was judged.
class FileCall {
 public:
  FileCall(Call& call, const Arguments& arguments, Access access) : call_(call), access_(access) {
    // By these names it meets the same `tool` rules as an agent's own file tools.
    deeds_.tool = access == Access::read ? "Read" : "Write";
    const std::string named = call.masked(arguments.text("path").value());
    add_deed(named);
    path_ = call.resolve(named);
    if (access == Access::write) add_missing_folder();
  }

  const std::string& path() const { return path_; }

  // An approval is for this content only.
  void admit(std::string_view content = {}) {
    Particulars particulars{.rulebook = call_.environment().gate.rulebook()};
    const Ruling ruling = rule(*particulars.rulebook);
    if (!is_refused(ruling)) require_open(ruling);
    particulars.identity = fmt::format("{}{}{}", path_, '\0', content);
    particulars.showing = {.headline = fmt::format("{} {}", call_.details().tool, path_)};
    if (!content.empty()) {
      const std::string start = call_.masked(std::string(content.substr(0, 2 * max_shown_body)));
      particulars.showing.body = readable_body(start.substr(0, max_shown_body), content.size(), "text/plain");
    }
    particulars.judge = [this](const Rulebook& rulebook) { return std::vector{rule(rulebook)}; };
    particulars.other_asks = [this](const policy::Policy& policy) { return quorum_rules_met(policy); };
    call_.admit(ruling, std::move(particulars));
  }

  Message ask(const char* kind, Message arguments = {}) const try {
    arguments.insert(arguments.begin(), {kind, path_});
    return call_.environment().steward.ask(std::move(arguments));
  } catch (const RequestFailed& error) {
    throw RequestFailed(fmt::format("{}: {}", printable(path_), error.what()));
  }

 private:
  void add_deed(const std::string& path) {
    deeds_.deeds.push_back({access_ == Access::read ? Deed::Kind::read : Deed::Kind::write, path});
    call_.details().deeds.emplace_back(name_of(deeds_.deeds.back().kind), path);
  }

  // To make the highest one is a write of its own.
  void add_missing_folder() {
    std::string missing;
    for (std::string folder = path_.substr(0, path_.rfind('/'));
         !folder.empty() && !call_.surroundings().files.exists(folder); folder.resize(folder.rfind('/'))) {
      missing = folder;
    }
    if (!missing.empty()) add_deed(missing);
  }

  CallRuling judge(const policy::Policy& policy) const {
    return judge_call(policy, deeds_, call_.fields(), call_.surroundings());
  }

  Ruling rule(const Rulebook& rulebook) const {
    std::optional<Ruling> strictest;
    for (const auto& named : rulebook.policies()) {
      Ruling next = record_with_cause(named, judge(*named->ir), call_.details());
      if (!strictest || next.decision.verdict >= strictest->decision.verdict) strictest = std::move(next);
    }
    return std::move(strictest).value();
  }

  // A ruling names one ask of perhaps several, so the call is judged again with each rule with `by` as a deny.
  std::vector<const policy::Rule*> quorum_rules_met(const policy::Policy& policy) const {
    std::vector<const policy::Rule*> met;
    for (std::size_t i = 0; i < policy.rules().size(); ++i) {
      if (policy.rules()[i].quorums.empty() || is_network(policy.rules()[i].kind)) continue;
      policy::Policy::Parts parts{policy.rules(), policy.settings(), policy.approvers(), policy.credentials()};
      parts.rules[i].verdict = Verdict::deny;
      if (judge(policy::Policy(std::move(parts))).verdict == Verdict::deny) met.push_back(&policy.rules()[i]);
    }
    return met;
  }

  void require_open(const Ruling& ruling) const {
    const auto holds_path = [this](const std::string& own) { return policy::path_within(own, path_).has_value(); };
    const OwnFiles& own = call_.environment().own_files;
    if (std::ranges::any_of(own.hidden, holds_path) ||
        (access_ == Access::write && std::ranges::any_of(own.read_only, holds_path))) {
      call_.refuse(ruling, {.cause = printable(path_) + " belongs to Postern's own state or policy",
                            .next_step = "No rule opens it. Ask a person to do this."});
    }
    // Nobody is asked to approve what the wall would refuse all the same.
    if (!needs_approval(ruling) || !call_.environment().has_mounts) return;
    try {
      ask(access_ == Access::read ? request::may_read : request::may_write);
    } catch (const RequestFailed&) {
      call_.refuse(ruling, {.cause = ruling.hook->cause + "; the wall keeps that path closed, so nobody is asked",
                            .next_step = "Ask a person to do this, or to change the policy."});
    }
  }

  Call& call_;
  Access access_;
  ToolCall deeds_;
  std::string path_;
};

// In JSON a control character takes six bytes.
bool is_text(std::string_view bytes) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n' && c != '\r' && c != '\t'; };
  return bytes.find('\0') == std::string_view::npos && !grammar::find_invalid_utf8(bytes) &&
         std::ranges::count_if(bytes, is_control) <= std::ssize(bytes) / 4;
}

// A range of a text may end inside a character, which is then left for the next range.
void drop_cut_character(std::string& bytes) {
  constexpr std::size_t longest_character = 4;
  const std::optional<std::size_t> cut = grammar::find_invalid_utf8(bytes);
  const bool is_last_character = cut && *cut > 0 && bytes.size() - *cut < longest_character;
  if (is_last_character && (bytes[*cut] & 0xc0) == 0xc0 && is_text(std::string_view(bytes).substr(0, *cut))) {
    bytes.resize(*cut);
  }
}

std::string content_in(const Arguments& arguments) {
  const std::string encoding = arguments.text("encoding").value_or("utf-8");
  if (encoding == "utf-8") return arguments.text("content").value();
  if (encoding != "base64") throw grammar::BadValue("`encoding` must be `utf-8` or `base64`");
  std::string text = arguments.text("content").value();
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r'; });
  std::optional<std::string> bytes = audit::from_base64(text);
  if (!bytes) throw grammar::BadValue("`content` is not base64");
  return std::move(*bytes);
}

std::string type_of(std::uint64_t mode) {
  if (S_ISREG(mode)) return "file";
  return S_ISDIR(mode) ? "directory" : "other";
}

}  // namespace

Result read_file(Call& call, const Arguments& arguments) {
  FileCall file(call, arguments, Access::read);
  file.admit();
  const std::uint64_t offset = arguments.number("offset").value_or(0);
  const std::uint64_t length = arguments.number("length").value_or(max_read_bytes);
  // One byte more shows whether the file goes on, which the size of one in /proc does not.
  Message reply = file.ask(request::read, {std::to_string(offset), std::to_string(length + 1)});
  const std::uint64_t size = number_in(reply.at(0));
  std::string& bytes = reply.at(1);
  const bool goes_on = bytes.size() > length;
  if (goes_on && !arguments.number("offset") && !arguments.number("length")) {
    throw RequestFailed(fmt::format("{} has {} bytes, and one call reads at most {}; give `offset` and `length`",
                                    printable(file.path()), size, max_read_bytes));
  }
  if (goes_on) {
    bytes.resize(length);
    drop_cut_character(bytes);
  }
  call.count_bytes(0, bytes.size());

  const bool as_text = is_text(bytes);
  const std::string content = as_text ? bytes : audit::to_base64(bytes);
  Result result{.texts = {content},
                .facts = {{"path", file.path()},
                          {"content", content},
                          {"encoding", std::string(as_text ? "utf-8" : "base64")},
                          {"offset", offset},
                          {"length", bytes.size()},
                          {"size", size},
                          {"eof", !goes_on}}};
  if (!as_text) result.texts.emplace_back("[This is not text, so it is given as base64.]");
  if (goes_on) {
    result.texts.push_back(
        fmt::format("[The file has {} bytes, and goes on at offset {}.]", size, offset + bytes.size()));
  }
  return result;
}

Result write_file(Call& call, const Arguments& arguments) {
  FileCall file(call, arguments, Access::write);
  const std::string content = content_in(arguments);
  file.admit(content);
  file.ask(request::write, {content});
  call.count_bytes(content.size(), 0);
  return {.texts = {fmt::format("Wrote {} bytes to {}", content.size(), file.path())},
          .facts = {{"path", file.path()}, {"size", content.size()}}};
}

Result stat_path(Call& call, const Arguments& arguments) {
  FileCall file(call, arguments, Access::read);
  file.admit();
  const Message status = file.ask(request::stat);
  if (status.empty()) {
    return {.texts = {file.path() + " does not exist"}, .facts = {{"path", file.path()}, {"exists", false}}};
  }
  const std::uint64_t mode = number_in(status.at(0));
  const std::uint64_t size = number_in(status.at(1));
  const std::string permissions = fmt::format("{:04o}", mode & 07777);
  const auto seconds = std::min<std::uint64_t>(number_in(status.at(2)), std::numeric_limits<std::uint32_t>::max());
  const std::string modified = policy::time_text(policy::Time(std::chrono::seconds(seconds)));
  return {.texts = {fmt::format("{}: {}, {} bytes, mode {}, modified {}", file.path(), type_of(mode), size, permissions,
                                modified)},
          .facts = {{"path", file.path()},
                    {"exists", true},
                    {"type", type_of(mode)},
                    {"size", size},
                    {"mode", permissions},
                    {"modified", modified}}};
}

Result resolve_path(Call& call, const Arguments& arguments) {
  FileCall file(call, arguments, Access::read);
  file.admit();
  const bool exists = !file.ask(request::stat).empty();
  Result result{.texts = {file.path()}, .facts = {{"path", file.path()}, {"exists", exists}}};
  if (!exists) result.texts.emplace_back("[It does not exist.]");
  return result;
}

}  // namespace postern::gateway::mcp
