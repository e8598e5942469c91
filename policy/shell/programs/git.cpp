// git, by subcommand. Only the files that a command names are judged: what git does to the whole working tree
// (`add -A`, `stash`, `switch`, `reset --hard`) depends on its index and ignore files, and is left to the sandbox.
#include <fnmatch.h>

#include <array>

#include "grammar/text/text.h"
#include "policy/shell/programs/handlers.h"
#include "policy/shell/programs/paths.h"

namespace postern::policy::shell::programs {
namespace {

using TreeUse = void (Machine::*)(const Argument&, const Descent&);

bool is_whole_tree(const Argument& pathspec) { return is_listed(". ./ :/ *", pathspec.text); }

Argument from_top(const Argument& path, Machine& machine) {
  return from_folder(machine.repository_top({".", false, path.trail}), path);
}

void use_pathspec(const Argument& pathspec, TreeUse use, Machine& machine) {
  const std::string& text = pathspec.text;
  if (text.starts_with(":!") || text.starts_with(":^") || text.starts_with(":(exclude")) return;
  if (text.starts_with(":(")) return machine.mention(pathspec.with_text(text.substr(text.find(')') + 1)));
  const Argument path = after_prefix(pathspec, ":/").value_or(pathspec);
  const auto placed = [&](const Argument& start) { return text.starts_with(":/") ? from_top(start, machine) : start; };
  Descent descent = leaving_out([](const TreeEntry& entry) { return entry.name == ".git"; });
  descent.at_start = Links::kept;
  const auto wildcard = path.text.find_first_of("*?[");
  if (wildcard == npos || !path.is_known()) return (machine.*use)(placed(path), descent);
  const Argument pattern{std::string(without_leading_dot(path.text))};
  // After -C, the entries' paths start with that folder.
  descent.takes = [&](const TreeEntry& entry) {
    return !entry.is_folder && tail_matches(pattern, entry.path, FNM_LEADING_DIR);
  };
  const auto slash = path.text.rfind('/', wildcard);
  (machine.*use)(placed(path.with_text(slash == npos ? "." : path.text.substr(0, slash + 1))), descent);
}

void run_config(const Call& call, Machine& machine) {
  const auto words = call.operands();
  const bool only_asks = call.has("--get") || (!words.empty() && is_listed("get list", words[0].text));
  const bool writes =
      call.has("--unset") || (!only_asks && (words.size() > 1 || (!words.empty() && words[0].may_split)));
  const Argument* file = call.value("--file");
  if (file != nullptr) machine.read(*file);
  if (!writes) return;
  if (file != nullptr) return machine.write(*file, Links::followed);
  if (call.has("--system")) return machine.write(call.word("/etc/gitconfig"), Links::followed);
  machine.write(
      call.has("--global") ? inside(call.unknown(), ".gitconfig") : from_top(call.word(".git/config"), machine),
      Links::followed);
}

void run_rm(const Call& call, Machine& machine) {
  if (call.has("--cached,--dry-run")) return;
  for (const auto& path : call.operands()) use_pathspec(path, &Machine::write_tree, machine);
}

// Which files are untracked, only git knows.
void run_clean(const Call& call, Machine& machine) {
  if (call.has("--dry-run")) return;
  const auto paths = call.operands();
  if (paths.empty()) machine.write(anything_in(call.word(".")), Links::kept);
  for (const auto& path : paths) {
    if (is_whole_tree(path)) machine.write(anything_in(call.word(".")), Links::kept);
    write_pathspec(path, machine);
  }
}

// The patch names the files.
void run_apply(const Call& call, Machine& machine) {
  if (!call.has("--check") || call.has("--apply")) machine.write(anything_in(call.word(".")), Links::kept);
}

// A line range is `START,END:FILE` or `:FUNCTION:FILE`.
void run_log(const Call& call, Machine& machine) {
  for (const auto& item : call.given("-L")) {
    machine.read(item.value.with_text(item.value.text.substr(item.value.text.rfind(':') + 1)));
  }
}

// Outside the index, git grep reads all that it finds.
void run_git_grep(const Call& call, Machine& machine) {
  auto paths = call.operands();
  if (paths.empty() && call.has("--no-index")) paths.push_back(call.word("."));
  for (const auto& path : paths) use_pathspec(path, &Machine::read_tree, machine);
}

#define DIFF_OPTIONS                                                                                   \
  "--output=write -O=read -S,-G,-I,-l,--diff-filter,--src-prefix,--dst-prefix,--word-diff-regex=text " \
  "-U,-M,-C,-B,--unified,--color,--word-diff,--pretty,--format,--relative=?text "
#define LOG_OPTIONS \
  "-n,--max-count,--skip,--since,--until,--after,--before,--author,--committer,--grep,--date,--glob,--exclude=text "
#define MESSAGE_OPTIONS "-m,--message=text -F,--file=read -S,--gpg-sign=?text "

constexpr auto table = std::to_array<Program>({
    {"git", ":ordered * -C,--work-tree=chdir -c=setting --git-dir,--namespace,--super-prefix=text --config-env=any",
     "subcommand"},
    {"git/status git/branch git/switch git/rev-parse git/rev-list git/ls-files git/ls-tree git/check-ignore "
     "git/check-attr git/describe git/reflog git/shortlog git/merge-base git/show-ref git/symbolic-ref "
     "git/for-each-ref git/name-rev git/count-objects git/fsck git/gc git/prune git/version git/help git/remote "
     "git/cherry git/cherry-pick git/revert git/reset git/update-ref git/stash/list git/stash/pop git/stash/apply "
     "git/stash/drop git/stash/show git/stash/clear git/stash/save git/stash/branch"},
    {"git/push git/fetch git/pull git/ls-remote", "* --upload-pack,--receive-pack,--exec=script", "text..."},
    {"git/add git/stage", "* --chmod=text --pathspec-from-file=names", "pathspec..."},
    {"git/commit",
     "* " MESSAGE_OPTIONS "-t,--template=read -C,-c,--reuse-message,--reedit-message,--author,--date,--fixup,--squash,"
     "--cleanup,--trailer=text -u=?text --pathspec-from-file=names",
     "pathspec..."},
    {"git/merge git/tag git/notes", "* " MESSAGE_OPTIONS, "text..."},
    {"git/rebase", "* -x,--exec=script -s,-X,--onto=text", "text..."},
    {"git/show", "* --stat " DIFF_OPTIONS LOG_OPTIONS, "pathspec..."},
    {"git/diff git/diff-tree git/diff-index git/diff-files",
     "* --name-only,--name-status,--stat,--numstat,--shortstat,--quiet,-s,--no-patch -p,-u,--patch "
     "--no-index " DIFF_OPTIONS,
     "?--no-index tree... | ?-p,-U pathspec... | ?--stat text... | pathspec..."},
    {"git/log git/whatchanged", "* -p,-u,--patch,-c,--cc --stat --all -L=text " DIFF_OPTIONS LOG_OPTIONS,
     "?-p,-U pathspec... | text...", run_log},
    {"git/blame git/annotate", "* -L,--date,--ignore-rev=text -S,--contents,--ignore-revs-file=read -M,-C=?text",
     "pathspec..."},
    {"git/cat-file", "* -e,-t,-s", "?-e text... | pathspec..."},
    {"git/hash-object", "* -t,--path=text --stdin", "read..."},
    {"git/grep",
     "* -e=text -f=read -A,-B,-C,-m,--max-depth,--threads=text -O,--open-files-in-pager=?script --no-index,--untracked",
     "?--no-index ?-e,-f own... | ?--no-index text own... | ?-e,-f pathspec... | text pathspec...", run_git_grep},
    {"git/checkout", "* -b,-B,--orphan=text --detach,-t,--track --pathspec-from-file=names",
     "?-b,--detach text... | restore..."},
    {"git/restore", "* -s,--source=text -S,--staged -W,--worktree --pathspec-from-file=names",
     "?-W restore... | ?-S text... | restore..."},
    {"git/stash", ":ordered * -m,--message=text", "?-- restore... | subcommand"},
    {"git/stash/push", "* -m,--message=text --pathspec-from-file=names", "restore..."},
    {"git/rm", "* --cached -n,--dry-run --pathspec-from-file=names", "own...", run_rm},
    {"git/mv", "* -n,--dry-run", "?-n text... | own...", run_mv},
    {"git/clean", "* -n,--dry-run -e,--exclude=text", "own...", run_clean},
    {"git/apply git/am",
     "* --check,--stat,--numstat,--summary,--cached,--abort,--quit --apply -p,-C,--directory,--exclude,--include=text",
     "read...", run_apply},
    {"git/config",
     "* -f,--file=text --global --system --get,--get-all,--get-regexp,--get-urlmatch,-l,--list "
     "-t,--type,--default=text "
     "--unset,--unset-all,--remove-section,-e,--edit",
     "own...", run_config},
    {"git/init", "* -b,--initial-branch=text --template=tree --separate-git-dir=folder", "folder"},
    {"git/clone",
     "-q,--quiet,--bare,--mirror,--recursive,--recurse-submodules,--single-branch,-n -c,--config=setting "
     "-b,--branch,-o,--origin,--depth,--filter,-j,--jobs=text -u,--upload-pack=script",
     "any folder"},
    {"git/archive", "* -o,--output=write --format,--prefix,--remote=text --add-file=read", "text pathspec..."},
    {"git/format-patch", "* -o,--output-directory=fill", "text..."},
    {"git/bisect git/submodule", ":ordered *", "subcommand"},
    {"git/bisect/run", ":raw", "command"},
    {"git/submodule/foreach", ":ordered *", "own...", run_joined},
});

}  // namespace

std::span<const Program> git_table() { return table; }

void read_pathspec(const Argument& pathspec, Machine& machine) {
  if (is_whole_tree(pathspec)) return machine.read(pathspec.with_text("."));
  const std::string& text = pathspec.text;
  const auto colon = text.rfind(':');
  const bool is_magic = text.starts_with(':') && text.find_first_of("!^(/") == 1;
  if (colon == npos || is_magic) return use_pathspec(pathspec, &Machine::read_tree, machine);
  const Argument path = pathspec.with_text(text.substr(colon + 1));
  if (path.text.empty()) return;
  machine.read(path.text.starts_with("./") || path.text.starts_with("../") ? path : from_top(path, machine));
}

void write_pathspec(const Argument& pathspec, Machine& machine) {
  if (is_whole_tree(pathspec)) return machine.write(pathspec.with_text("."), Links::kept);
  use_pathspec(pathspec, &Machine::write_tree, machine);
}

void use_git_setting(const Argument& setting, Machine& machine) {
  const auto equals = setting.text.find('=');
  const std::string key = grammar::lower_case(setting.text.substr(0, equals));
  if (key.find(unknown_text) != npos) return use_code(setting, machine);
  if (equals == npos) return;
  const Argument value = setting.with_text(setting.text.substr(equals + 1));
  constexpr std::string_view commands =
      "pager editor sshcommand fsmonitor askpass external textconv command cmd clean smudge process program driver";
  const std::string last = key.substr(key.rfind('.') + 1);
  if (const auto text = after_prefix(value, "!")) return machine.run_script(*text, {}, {});
  if (key.starts_with("alias.")) return machine.run_script(value.with_text("git " + value.text), {}, {});
  if (key.starts_with("pager.") || is_listed(commands, last)) return machine.run_script(value, {}, {});
  if (!key.starts_with("user.")) machine.mention(value);
}

}  // namespace postern::policy::shell::programs
