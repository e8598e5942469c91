#include "policy/lint/code.h"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/format.h>

#include "grammar/text/text.h"

namespace postern::policy::lint {
namespace {

// In the order of the enumeration.
constexpr auto table = std::to_array<CodeInfo>({
    {Code::invalid, "invalid", "The policy has an error, and cannot be loaded.",
     R"(No part of a policy with an error is loaded, so `postern run` would refuse to start.
Mend the errors first: the other checks need a policy that loads.
)"},
    {Code::unmeetable_quorum, "unmeetable-quorum", "A rule needs more approvers than can answer.",
     R"(`by N of PEOPLE` needs N different people who each have an `approver` line in force.
With fewer, the action is held and then refused, every time. An approver of a sealed
or untrusted layer does not count, and under `set unattended = true` nobody is asked.

Name more people, lower the number, or write `deny` if that is what you mean.
)"},
    {Code::shadowed, "shadowed", "Stricter rules decide everything that a rule matches.",
     R"(Deny beats ask, and ask beats allow, whatever the order and however exact the pattern.
So this allow opens nothing:

    deny connect *.acme.com
    allow connect api.acme.com

To make an opening, narrow the stricter rule with `except` or `waive`:

    deny connect *.acme.com except api.acme.com
)"},
    {Code::redundant, "redundant", "Other rules already do all that a rule does.",
     R"(The policy means the same without this rule, so a reader who changes it changes nothing.

    allow connect *.acme.com
    allow connect api.acme.com

Remove it. Of rules that cover each other, one is never reported, so all that are reported
can go together. `allow read` and `allow tool` are always reported: they are the default,
and a deny beats them.
)"},
    {Code::expired, "expired", "The `until` date of an allow or a waiver has passed.",
     R"(It ended at 00:00 UTC on its date and now does nothing. Remove it, or set a new date
if it is still needed.
)"},
    {Code::never_matches, "never-matches", "No action can match a rule.",
     R"(Its conditions contradict each other, or its exceptions take away all that it covers:

    deny http api.acme.com when header.x-team = red and header.x-team absent
    deny connect api.acme.com except *.acme.com

A deny or an ask like this protects nothing, though it looks as if it did. An empty list, a
misspelt method and an address that no rule can open have this code too.
)"},
    {Code::idle_except, "idle-except", "An `except` or a waiver takes nothing out of its rule.",
     R"(An exception narrows its own rule and no other. This one has no action in common with it:

    deny connect *.acme.com except acme.com

Look for a slip in the pattern, or move the exception to the rule that it was meant for.
)"},
    {Code::unused_list, "unused-list", "No statement uses a list.",
     R"(A list does nothing until a statement names it as `@NAME`. An unused blocklist blocks
nothing. Use it or remove it. If it is there for a lower layer, silence the finding.
)"},
    {Code::unused_approver, "unused-approver", "No `by` clause names an approver.",
     R"(An approver's key counts only for rules that say `by N of` and name that person.
Name the person in a rule, or remove the line. If it is there for a lower layer, or for
someone who only starts runs, silence the finding.
)"},
    {Code::ignored, "ignored", "A statement has no effect in its layer.",
     R"(A lower layer cannot loosen what a higher one sets or seals. And a project's policy, in
`.postern/`, can only tighten until `postern trust` has been run on that machine: its allows,
`private`, waivers, credentials, approvers and looser settings are ignored.

Move the statement to a higher layer. If everyone who uses the project trusts it,
run `postern lint --trusted`.
)"},
    {Code::unenforceable, "unenforceable", "Nothing would enforce a statement.",
     R"(Some statements need a part of Postern that the policy turns off or that a backend lacks.
For example, nothing holds a command to a file rule when there is no sandbox.

`--backend` says how the policy will be run. `postern show` lists what enforces each rule.
)"},
    {Code::public_wildcard, "public-wildcard", "A wildcard opens hosts that belong to anyone.",
     R"(Anyone can get a name under a public suffix such as `co.uk`, or under a shared hosting
domain such as `github.io` or `s3.amazonaws.com`. So this lets a command send your data to
a stranger, and fetch a stranger's code:

    allow connect *.github.io

Name the hosts that you need, such as `acme.github.io`.
)"},
    {Code::credential_wildcard, "credential-wildcard", "A credential is bound to hosts that belong to anyone.",
     R"(The gate puts the real value into requests to each host that the credential names. Anyone
can get a name, and a certificate for it, under a public suffix or a shared hosting domain:

    credential API_TOKEN for *.herokuapp.com

Name the exact hosts.
)"},
    {Code::writable_path, "writable-path", "A command may write to a folder that is usually on PATH.",
     R"(A program that is left in a folder such as `~/.local/bin` runs later, outside the sandbox
and with all your rights, when you next type its name.

Allow only the folders that the tool needs, such as `~/.local/share/TOOL`, or add
`deny write ~/.local/bin`.
)"},
    {Code::allowed_interpreter, "allowed-interpreter", "An allowed shell or interpreter defeats `default.exec = deny`.",
     R"(`set default.exec = deny` is meant to limit a command to the programs that you list. A shell
or an interpreter runs any code that it is handed, which can do the work of those that you
left out. File and network rules still hold, and so do exec rules for what it starts.

Name the script too, as in `allow exec "python3 tools/build.py"`, or use `ask`.
)"},
    {Code::bare_command, "bare-command", "A `Bash(...)` entry matches only a command without arguments.",
     R"(`Bash(git)` matches the one word `git`, and not `git status`. As a deny it stops almost
nothing, and as an allow it permits almost nothing. `Bash(git *)` matches both.
)"},
    {Code::relative_path, "relative-path", "A path in a settings file looks absolute, and is not.",
     R"(In `Read(...)` and `Edit(...)`, one leading slash starts at the project or at the settings
file's folder. So `Read(/tmp/x)` is not about /tmp/x. An absolute path starts with two
slashes, as in `Read(//tmp/x)`.
)"},
    {Code::settings_entry, "settings-entry", "An entry of a settings file does not do what it seems to.",
     R"(The entry is misspelt, can never match, or means something else to Postern than to the agent
that it was written for. The message says which. `postern import FILE` shows what each entry
comes to.
)"},
    {Code::undecided, "undecided", "A rule is too intricate to be checked in full.",
     R"(The analysis gives up after a fixed number of steps, the same on every machine. The rule is
loaded and enforced as written, but it may be shadowed or redundant without a finding.
Patterns with fewer wildcards are easier.
)"},
    {Code::bad_silence, "bad-silence", "A `lint-ignore` comment is malformed, or silences nothing.",
     R"(A comment silences findings in the statement that it stands in or above:

    # lint-ignore public-wildcard: the docs of our suppliers are all over this domain
    allow http GET *.readthedocs.io

It needs one or more codes, a colon and a reason. Errors cannot be silenced.
)"},
});

}  // namespace

std::span<const CodeInfo> code_table() { return table; }

const CodeInfo& info_of(Code code) { return table.at(static_cast<std::size_t>(code)); }

std::optional<Code> code_named(std::string_view name) {
  const auto* const found = std::ranges::find(table, name, &CodeInfo::name);
  return found == table.end() ? std::nullopt : std::optional(found->code);
}

std::string suggest_code(std::string_view name) {
  std::vector<std::string_view> names(table.size());
  std::ranges::transform(table, names.begin(), &CodeInfo::name);
  const auto meant = grammar::near_miss(name, names);
  return meant ? fmt::format("did you mean `{}`?", *meant) : fmt::format("the codes are {}", fmt::join(names, ", "));
}

}  // namespace postern::policy::lint
