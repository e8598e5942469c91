// Programs that put files under new names, on this machine or another.
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "grammar/text/text.h"
#include "policy/shell/programs/handlers.h"
#include "policy/shell/programs/paths.h"

namespace postern::policy::shell::programs {
namespace {

struct Transfer {
  Argument from;
  Argument to;
};

bool is_link(const Argument& path, Machine& machine) {
  const auto found = machine.list(path, {.at_start = Links::kept,
                                         .enters = [](const TreeEntry&) { return false; },
                                         .takes = [](const TreeEntry& entry) { return entry.is_link; }});
  return found && !found->empty();
}

// Where each source lands, by the rules that cp, mv, ln and install share.
std::vector<Transfer> transfers(const Call& call, std::vector<Argument> sources, Machine& machine) {
  const Argument* folder = call.value("--target-directory");
  if (sources.empty()) return {};
  if (folder == nullptr && sources.size() == 1) {
    if (!sources[0].may_split) return {};
    sources.push_back(sources[0].with_text({unknown_text}));
  }
  const Argument target = folder != nullptr ? *folder : sources.back();
  if (folder == nullptr) sources.pop_back();

  const bool is_plain_name = call.has("--no-target-directory") ||
                             (call.name == "ln" && call.has("--no-dereference") && is_link(target, machine));
  const bool goes_inside = !is_plain_name && (folder != nullptr || sources.size() > 1 || machine.is_folder(target));
  // `cp -r a b/` makes b itself if it is missing, while `cp a b/` can only mean a folder.
  const bool may_go_inside = !is_plain_name && (!target.is_known() || target.text.ends_with('/'));
  std::vector<Transfer> result;
  for (const auto& source : sources) {
    if (goes_inside || may_go_inside) {
      result.push_back({source, inside(target, call.has("--parents") ? source.text : base_name(source.text))});
    }
    if (!goes_inside && (!target.text.ends_with('/') || machine.is_folder(source))) result.push_back({source, target});
  }
  return result;
}

void write_backup(const Call& call, const Argument& path, Machine& machine) {
  if (!call.has("--backup,-b,--suffix")) return;
  const Argument* suffix = call.value("--suffix");
  machine.write(path.with_text(path.text + (suffix != nullptr ? suffix->text : "~")), Links::kept);
}

// What `ln -r` stores.
Argument relative_target(const Transfer& link) {
  if (link.from.text.starts_with('/')) return link.from;
  const auto folder = std::filesystem::path(link.to.text).lexically_normal().parent_path();
  const auto target = std::filesystem::path(link.from.text).lexically_normal().lexically_relative(folder);
  return link.from.with_text(target.empty() || !link.to.is_known() ? std::string{unknown_text} : target.string());
}

bool is_remote(const Argument& path) {
  const auto mark = path.text.find_first_of(":/");
  return mark != npos && path.text[mark] == ':' && !path.text.starts_with(unknown_text);
}

// `path` starts at the top of the transfer.
bool rsync_matches(Argument pattern, const std::string& path, bool is_folder) {
  if (pattern.text.ends_with("/***")) pattern.text.resize(pattern.text.size() - 4);
  if (pattern.text.ends_with('/')) {
    if (!is_folder) return false;
    pattern.text.pop_back();
  }
  const int flags = pattern.text.find("**") == npos ? FNM_PATHNAME : 0;
  return pattern.text.starts_with('/') ? surely_matches(pattern, "/" + path, flags)
                                       : tail_matches(pattern, path, flags);
}

// The first rule that matches decides. A rule that is not understood may include anything.
bool rsync_leaves_out(const std::vector<Item>& rules, const std::string& path, bool is_folder) {
  for (const auto& item : rules) {
    if (item.is("--include-from")) return false;
    const auto excluded = item.is("--exclude") ? item.value : after_prefix(item.value, "- ");
    if (excluded) {
      if (rsync_matches(*excluded, path, is_folder)) return true;
      continue;
    }
    const auto included = item.is("--include") ? item.value : after_prefix(item.value, "+ ");
    if (!included || !included->is_known() || included->text.ends_with("***")) return false;
    if (rsync_matches(*included, path, is_folder)) return false;
  }
  return false;
}

// `top` is the name that the start has in the transfer: empty if only its contents are sent.
Descent rsync_descent(const Call& call, const std::vector<Item>& rules, const Argument& start, const std::string& top) {
  Descent descent = leaving_out([&rules, top, skip = start.text.size()](const TreeEntry& entry) {
    if (entry.depth == 0) return !top.empty() && rsync_leaves_out(rules, top, entry.is_folder);
    auto below = entry.path.substr(std::min(skip, entry.path.size()));
    if (below.starts_with('/')) below.remove_prefix(1);
    return rsync_leaves_out(rules, (top.empty() ? "" : top + "/") + std::string(below), entry.is_folder);
  });
  if (!call.has("--recursive,--archive")) descent.enters = [](const TreeEntry&) { return false; };
  if (call.name == "scp") {
    descent.below = Links::followed;
    return descent;
  }
  descent.below = call.has("--copy-links") ? Links::followed : Links::kept;
  descent.at_start = top.empty() ? Links::followed : descent.below;
  descent.exclusion = [](const TreeEntry& entry) { return "--exclude=" + pattern_word(entry.name); };
  return descent;
}

void rsync_one(const Call& call, const std::vector<Item>& rules, const Argument& source, const Argument& target,
               bool goes_inside, Machine& machine) {
  const bool is_rsync = call.name == "rsync";
  std::string top = base_name(is_remote(source) ? source.text.substr(source.text.find(':') + 1) : source.text);
  if ((is_rsync && source.text.ends_with('/')) || top == ".") top.clear();
  const Descent descent = rsync_descent(call, rules, source, top);
  if (call.has("--remove-source-files") && !is_remote(source)) machine.write_tree(source, descent);
  if (is_remote(target)) {
    if (!is_remote(source)) machine.read_tree(source, descent);
    return;
  }
  Argument copy = target;
  if (call.has("--relative")) {
    copy = inside(target, source.text.substr(source.text.find("/./") + 1));
  } else if (!top.empty() && (goes_inside || (is_rsync && machine.is_folder(source)))) {
    copy = inside(target, top);
  }
  if (is_remote(source)) {
    machine.write(copy, Links::followed);
    if (call.has("--recursive,--archive")) machine.write(anything_in(copy), Links::followed);
  } else {
    machine.copy_tree(source, copy, descent);
  }
  if (call.has("--delete-excluded")) {
    machine.write_tree(copy, {});
  } else if (call.has("--delete")) {
    machine.write_tree(copy, rsync_descent(call, rules, copy, top));
  }
}

// The last segment of a URL's path.
std::string remote_name(const Argument& url) { return base_name(url.text.substr(0, url.text.find_first_of("?#"))); }

// The path of a file: URL. What curl would decode or expand is unknown.
std::optional<Argument> local_path(const Argument& url) {
  if (grammar::lower_case(std::string_view(url.text).substr(0, 5)) != "file:") return std::nullopt;
  std::string path = url.text.substr(5, url.text.find_first_of("?#") - 5);
  if (path.starts_with("//") && !path.substr(2).starts_with(unknown_text)) path.erase(0, path.find('/', 2));
  if (const auto special = path.find_first_of("%{["); special != npos) path = path.substr(0, special) + unknown_text;
  return url.with_text(path);
}

}  // namespace

void run_cp(const Call& call, Machine& machine) {
  const bool is_recursive = call.has("--recursive,--archive");
  const Links below = call.has("--dereference") ? Links::followed : Links::kept;
  const Descent descent{.at_start = call.has("-H") ? Links::followed : below, .below = below};
  for (const auto& [from, to] : transfers(call, call.operands(), machine)) {
    write_backup(call, to, machine);
    if (call.has("--link")) machine.write_tree(from, descent);  // As for `ln`.
    if (call.has("--symbolic-link")) {
      machine.make_link(to, from);
    } else if (is_recursive || call.has("--no-dereference")) {
      machine.copy_tree(from, to, descent);
    } else {
      machine.read(from);
      machine.write(to, call.name == "install" || call.has("--remove-destination") ? Links::kept : Links::followed);
    }
  }
}

void run_mv(const Call& call, Machine& machine) {
  const Descent descent{.at_start = Links::kept};
  for (const auto& [from, to] : transfers(call, call.operands(), machine)) {
    write_backup(call, to, machine);
    if (is_link(to, machine) && !machine.is_folder(from) && !is_link(from, machine)) {
      machine.read(from);
      machine.write(to, Links::kept);
    } else {
      machine.copy_tree(from, to, descent);
    }
    machine.write_tree(from, descent);
  }
}

void run_ln(const Call& call, Machine& machine) {
  auto words = call.operands();
  if (words.size() == 1 && !call.has("--target-directory")) words.push_back(call.word("."));
  for (const auto& link : transfers(call, words, machine)) {
    write_backup(call, link.to, machine);
    if (call.has("--symbolic")) {
      machine.make_link(link.to, call.has("--relative") ? relative_target(link) : link.from);
      continue;
    }
    // A hard link gives the contents a name that no rule knows.
    machine.read(link.from);
    machine.write(link.from, Links::kept);
    machine.write(link.to, Links::kept);
  }
}

void run_mkdir(const Call& call, Machine& machine) {
  for (const auto& path : call.operands()) {
    if (!machine.is_folder(path)) machine.make_folder(path);
  }
}

void run_rsync(const Call& call, Machine& machine) {
  auto sources = call.operands();
  if (sources.size() == 1 && sources[0].may_split) sources.push_back(call.unknown());
  if (sources.size() < 2 || call.has("--dry-run")) return;
  const Argument target = sources.back();
  sources.pop_back();
  auto rules = call.given("--include,--exclude,--filter,--include-from");
  // A lone `!` drops the rules before it.
  if (std::ranges::any_of(rules, [](const Item& rule) { return rule.value.text == "!"; })) rules.clear();
  const bool goes_inside = sources.size() > 1 || target.text.ends_with('/') || machine.is_folder(target);
  for (const auto& source : sources) {
    rsync_one(call, rules, source, target, goes_inside, machine);
    if (!goes_inside && !target.is_known()) rsync_one(call, rules, source, target, true, machine);
  }
}

void run_patch(const Call& call, Machine& machine) {
  auto files = call.operands();
  // The patch names the files.
  if (files.empty()) files.push_back(call.unknown());
  for (const auto& file : files) {
    machine.read(file);
    if (call.has("--dry-run,--output")) continue;
    machine.write(file, Links::followed);
    if (call.has("--backup")) machine.write(file.with_text(file.text + ".orig"), Links::kept);
  }
}

void use_data(const Argument& value, Machine& machine) {
  const std::string& text = value.text;
  // `@FILE`, `NAME@FILE`, `NAME=@FILE` or `NAME=<FILE`. An unknown start may be any of them.
  if (text.starts_with(unknown_text)) return machine.mention(value);
  auto mark = text.find_first_of("@=<{\" :");
  if (mark != npos && text[mark] == '=') ++mark;
  if (mark >= text.size() || (text[mark] != '@' && (text[mark] != '<' || mark == 0))) return;
  const std::string path = replace_all(text.substr(mark + 1, text.find(';', mark) - mark - 1), "\"", "");
  if (path != "-") machine.read(value.with_text(path));
}

void use_url(const Argument& url, Machine& machine) {
  if (const auto path = local_path(url)) machine.read(*path);
  if (url.text.starts_with(unknown_text)) machine.mention(url);
}

void run_curl(const Call& call, Machine& machine) {
  const Argument* chosen = call.value("--output-dir");
  const Argument folder = chosen != nullptr ? *chosen : call.word(".");
  const bool uploads = call.has("--upload-file");
  const bool saves = call.has("--remote-name");
  const bool server_names = call.has("--remote-header-name");
  for (const auto& item : call.items) {
    if (item.is("--output") && item.value.text != "-") {
      machine.write(chosen != nullptr ? from_folder(folder, item.value) : item.value, Links::followed);
    }
    if (item.is("--cookie") && item.value.text.find('=') == npos) machine.read(item.value);
    if (item.role != Role::url) continue;
    if (const auto path = local_path(item.value); path && uploads) machine.write(*path, Links::followed);
    if (saves)
      machine.write(server_names ? anything_in(folder) : inside(folder, remote_name(item.value)), Links::followed);
  }
}

void run_wget(const Call& call, Machine& machine) {
  if (call.has("--output-document,--spider")) return;
  const Argument* chosen = call.value("--directory-prefix");
  const Argument folder = chosen != nullptr ? *chosen : call.word(".");
  if (call.has("--recursive,--input-file")) return machine.write(anything_in(folder), Links::followed);
  for (const auto& url : call.operands()) machine.write(inside(folder, remote_name(url)), Links::followed);
}

}  // namespace postern::policy::shell::programs
