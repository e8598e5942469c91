// Rules as the checker leaves them: lists expanded, patterns normalised, and nothing that depends on a machine.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "policy/ir/decimal.h"
#include "policy/ir/glob.h"
#include "policy/ir/time.h"
#include "policy/net/address.h"

namespace postern::policy {

enum class Verdict { allow, ask, deny };  // Stricter compares greater.
enum class RuleKind { connect, http, fetch, push, read, write, exec, tool };
enum class Layer { builtin, hub, managed, user, project };  // Highest first.

std::string_view name_of(Verdict verdict);
std::string_view name_of(RuleKind kind);
std::string_view name_of(Layer layer);

inline bool is_network(RuleKind kind) { return kind <= RuleKind::push; }
inline bool is_git(RuleKind kind) { return kind == RuleKind::fetch || kind == RuleKind::push; }
inline bool is_file(RuleKind kind) { return kind == RuleKind::read || kind == RuleKind::write; }

class HostSet;

struct HostPattern {
  struct Any {};
  struct Name {
    std::string name;
  };
  struct Subdomains {
    std::string of;
  };
  // `like "api-*.a.com"`: a `*` stays in its label, but a leading `*.` is one label or more.
  struct Like {
    std::string glob;

    bool matches(std::string_view host) const;
  };
  // Stands for many of Name and Subdomains, but never for `localhost`. See LongLists.
  struct Packed {
    std::shared_ptr<const HostSet> names;
  };

  std::variant<Any, Name, Subdomains, Like, IpRange, Packed> hosts;
  std::vector<std::uint16_t> ports;  // Empty: every port.

  // Whether it is `localhost` or a range of loopback addresses. `*` is neither.
  bool names_loopback() const;
  // Without the ports.
  std::string text() const;
};

struct NetworkPattern {
  HostPattern host;
  // The URL's path in an http rule. In a fetch or push rule, the repository as `/owner/name`, in lower case and
  // without `.git`. Nothing: every path.
  std::optional<PathGlob> path;
};

enum class Anchor { root, home, workspace };

// The glob is matched against the part of a path after its anchor: "" or "/a/b". It always ends in `/**`, since a
// folder covers its contents, and starts with `/**/` if it applies at any depth.
struct FilePattern {
  Anchor anchor = Anchor::root;
  PathGlob glob;
};

struct ProgramPattern {
  TextGlob program;
  std::vector<TextGlob> operands;
};

// `like "GLOB"`: the words of a command, joined by spaces.
struct CommandPattern {
  TextGlob text;
};

struct ToolPattern {
  TextGlob name;
};

using Pattern = std::variant<NetworkPattern, FilePattern, ProgramPattern, CommandPattern, ToolPattern>;

struct Condition {
  enum class Test { matches, differs, present, absent, less, at_most, greater, at_least };

  std::string field;  // Header names are in lower case.
  Test test = Test::present;
  std::vector<TextGlob> patterns;  // For matches and differs.
  Decimal number;                  // For the comparisons.
};

std::string_view name_of(Condition::Test test);

// Where a statement was written. It is for people, and no part of a policy's meaning or digest.
struct Origin {
  std::string file;
  std::uint32_t line = 0;
  std::string text;  // The statement on one line, without comments and without its reason.
};

struct Matcher {
  std::vector<Pattern> patterns;
  std::vector<std::string> methods;             // Empty: every method.
  std::vector<PathGlob> refs;                   // Full names. Empty: every ref.
  std::vector<std::vector<std::string>> flags;  // One list for each `with`.
  std::vector<Condition> conditions;
};

struct Waiver {
  Origin origin;
  std::optional<Time> until;
  std::string reason;
};

struct Exception {
  Matcher matcher;
  std::optional<Waiver> waiver;  // Set if it came from `waive` and not from `except`.
};

struct Quorum {
  unsigned count = 1;
  std::vector<std::string> people;
};

struct Rule {
  std::string name;  // May be empty.
  Verdict verdict = Verdict::deny;
  RuleKind kind = RuleKind::connect;
  Matcher matcher;
  std::vector<Exception> exceptions;
  std::string reason;
  std::vector<std::string> recorded_fields;
  bool reaches_private = false;
  std::vector<Quorum> quorums;
  std::optional<Time> until;
  Layer layer = Layer::user;
  bool tighten_only = false;  // Its `ask` grants nothing.
  Origin origin;

  // Position 0 is the rule's own matcher, and its exceptions follow.
  std::size_t matcher_count() const { return exceptions.size() + 1; }
  const Matcher& matcher_at(std::size_t position) const;
};

struct Approver {
  std::string name;
  std::string key;  // "ssh-ed25519 BASE64", without a comment.
  Origin origin;
};

struct Credential {
  std::string name;
  std::vector<HostPattern> hosts;
  std::vector<std::string> fields;  // Where it may stand besides authentication headers.
  bool only = false;
  Origin origin;
};

}  // namespace postern::policy
