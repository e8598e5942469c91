// Programs that read through folders, and their filters.
#include <fnmatch.h>

#include <algorithm>
#include <array>

#include <climits>

#include "grammar/text/text.h"
#include "policy/shell/programs/handlers.h"
#include "policy/shell/programs/paths.h"

namespace postern::policy::shell::programs {
namespace {

bool has_contents(const TreeEntry& entry, Links below) {
  return !entry.is_folder && (!entry.is_link || entry.depth == 0 || below == Links::followed);
}

void search(std::vector<Argument> paths, const Call& call, const Descent& descent, Machine& machine) {
  if (paths.empty()) paths.push_back(call.word("."));
  for (const auto& path : paths) {
    if (path.text != "-") machine.read_tree(path, descent);
  }
}

// The last pattern that matches decides. If none does, a file is read unless the first is an --include.
bool grep_takes(const std::vector<Item>& filters, const TreeEntry& entry) {
  const auto name = entry.depth == 0 ? entry.path : entry.name;
  bool takes = filters.empty() || !filters[0].is("--include");
  for (const auto& filter : filters) {
    const bool includes = filter.is("--include");
    if (tail_matches(filter.value, name) || (includes && !filter.value.is_known())) takes = includes;
  }
  return takes;
}

// The patterns that `{a,b}` stands for. More than one pair of braces is not followed. Only some versions of rg take an
// empty alternative, so it counts where it includes.
std::vector<std::string> alternatives(const std::string& glob, bool includes = true) {
  const auto open = glob.find('{');
  const auto close = glob.find('}');
  if (open == npos) return {glob};
  if (close == npos || close < open || glob.find('{', open + 1) != npos) return {{unknown_text}};
  std::vector<std::string> globs;
  for (const auto part : grammar::split_at_each(std::string_view(glob).substr(open + 1, close - open - 1), ',')) {
    if (includes || !part.empty()) globs.push_back(glob.substr(0, open) + std::string(part) + glob.substr(close + 1));
  }
  return globs;
}

// A pattern as in .gitignore.
bool rg_matches(std::string glob, const TreeEntry& entry, int flags) {
  if (glob.ends_with('/')) {
    if (!entry.is_folder) return false;
    glob.pop_back();
  }
  if (glob.find('/') == npos) return surely_matches({glob}, entry.name, flags);
  const bool at_any_depth = glob.starts_with("**/");
  glob.erase(0, at_any_depth ? 3 : static_cast<std::size_t>(glob.starts_with('/')));
  if (glob.find("**") == npos) flags |= FNM_PATHNAME;
  const auto path = without_leading_dot(entry.path);
  return std::ranges::any_of(std::array{glob, replace_all(glob, "/**/", "/")}, [&](const std::string& form) {
    return at_any_depth ? tail_matches({form}, path, flags) : surely_matches({form}, path, flags);
  });
}

// The names that a --type may stand for. They err on the wide side, and any other type may be every file.
std::string_view type_glob(std::string_view type) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 10> types = {{
      {"c cpp", "*.{[chCH],[chCH].in,[ch]pp*,[ch]xx*,cc,cc.in,hh,hh.in,inl,cats}"},
      {"py python", "*.py*"},
      {"js ts typescript", "*.{*js*,*ts*,vue}"},
      {"rust", "*.rs"},
      {"go", "*.go"},
      {"java", "*.{j*,properties}"},
      {"md markdown", "*.{m*,livemd}"},
      {"yaml", "*.y*ml"},
      {"html", "*.{htm*,ejs}"},
      {"css", "*.*css"},
  }};
  const auto* found = std::ranges::find_if(types, [&](const auto& known) { return is_listed(known.first, type); });
  return found == types.end() ? "*" : found->second;
}

class RgFilter {
 public:
  explicit RgFilter(const Call& call) : sees_hidden_(call.has("--hidden") || call.given("-u").size() > 1) {
    for (const auto& item : call.given("--glob,--iglob")) {
      const auto excluded = after_prefix(item.value, "!");
      const int flags = item.is("--iglob") || call.has("--glob-case-insensitive") ? FNM_CASEFOLD : 0;
      has_includes_ = has_includes_ || !excluded;
      for (auto& glob : alternatives(excluded.value_or(item.value).text, !excluded)) {
        globs_.push_back({glob, !excluded, flags});
      }
    }
    std::ranges::reverse(globs_);  // The last that matches decides.
    for (const auto& item : call.given("--type")) {
      const auto glob = call.has("--type-add") ? "*" : type_glob(item.value.text);
      std::ranges::move(alternatives(std::string(glob)), std::back_inserter(types_));
    }
  }

  bool keeps(const TreeEntry& entry) const {
    if (entry.depth == 0) return true;
    for (const auto& glob : globs_) {
      if (glob.includes && glob.text.find(unknown_text) != npos) return true;
      if (rg_matches(glob.text, entry, glob.flags)) return glob.includes;
    }
    if (!entry.is_folder && has_includes_) return false;
    if (!entry.is_folder && !types_.empty()) {
      return std::ranges::any_of(types_, [&](const std::string& glob) { return surely_matches({glob}, entry.name); });
    }
    return sees_hidden_ || !entry.name.starts_with('.');
  }

 private:
  struct Glob {
    std::string text;
    bool includes = false;
    int flags = 0;
  };

  std::vector<Glob> globs_;
  std::vector<std::string> types_;
  bool sees_hidden_;
  bool has_includes_ = false;
};

}  // namespace

void run_grep(const Call& call, Machine& machine) {
  const auto paths = call.operands();
  const auto filters = call.given("--include,--exclude");
  const Argument* folders = call.value("--directories");
  if (!call.has("-r,-R") && call.name != "rgrep" && (folders == nullptr || is_listed("read skip", folders->text))) {
    for (const auto& path : paths) {
      if (path.text != "-" && (!path.is_known() || grep_takes(filters, {path.text}))) machine.read(path);
    }
    return;
  }
  const auto left_out = call.given("--exclude-dir");
  Descent descent{.below = call.has("-R") ? Links::followed : Links::kept};
  descent.enters = [&](const TreeEntry& entry) {
    return (entry.depth == 0 && paths.empty()) || std::ranges::none_of(left_out, [&](const Item& item) {
             const auto pattern = item.value.text.substr(0, item.value.text.find_last_not_of('/') + 1);
             return tail_matches({pattern}, entry.depth == 0 ? entry.path : entry.name);
           });
  };
  descent.takes = [&](const TreeEntry& entry) {
    return has_contents(entry, descent.below) && grep_takes(filters, entry);
  };
  descent.exclusion = [](const TreeEntry& entry) {
    return (entry.is_folder ? "--exclude-dir=" : "--exclude=") + pattern_word(entry.name);
  };
  search(paths, call, descent, machine);
}

void run_rg(const Call& call, Machine& machine) {
  const auto paths = call.operands();
  if (call.has("--files,--version") || (paths.empty() && machine.input_is_data())) return;
  const RgFilter filter(call);
  const Argument* limit = call.value("--max-depth");
  const int deepest = limit == nullptr ? INT_MAX : number_in(*limit).value_or(INT_MAX);
  Descent descent{.below = call.has("--follow") ? Links::followed : Links::kept};
  descent.enters = [&](const TreeEntry& entry) { return entry.depth < deepest && filter.keeps(entry); };
  descent.takes = [&](const TreeEntry& entry) { return has_contents(entry, descent.below) && filter.keeps(entry); };
  descent.exclusion = [&](const TreeEntry& entry) {
    return call.name == "rg" ? "-g " + pattern_word(entry.name, "!") : "--ignore " + pattern_word(entry.name);
  };
  if (call.name != "rg") {
    descent.enters = [ignored = call.given("--ignore"), enters = descent.enters](const TreeEntry& entry) {
      return enters(entry) && std::ranges::none_of(ignored, [&](const Item& item) {
               return entry.depth > 0 && surely_matches(item.value, entry.name);
             });
    };
    descent.takes = [&](const TreeEntry& entry) { return has_contents(entry, descent.below) && descent.enters(entry); };
  }
  search(paths, call, descent, machine);
}

void run_diff(const Call& call, Machine& machine) {
  const auto paths = call.operands();
  const auto left_out = call.given("--exclude");
  const auto keeps = [&](const TreeEntry& entry) {
    return entry.depth == 0 ||
           std::ranges::none_of(left_out, [&](const Item& item) { return surely_matches(item.value, entry.name); });
  };
  const bool is_recursive = call.has("--recursive");
  const Descent descent{
      .below = call.has("--no-dereference") ? Links::kept : Links::followed,
      .enters = [&](const TreeEntry& entry) { return keeps(entry) && (is_recursive || entry.depth == 0); },
      .takes = [&](const TreeEntry& entry) { return keeps(entry) && !entry.is_folder; },
      .exclusion = [](const TreeEntry& entry) { return "--exclude=" + pattern_word(entry.name); }};
  for (std::size_t side = 0; side < paths.size(); ++side) {
    const Argument& other = paths[paths.size() - 1 - side];
    if (paths[side].text == "-") continue;
    // A file is compared with the one of the same name in a folder.
    if (paths.size() == 2 && other.is_known() && machine.is_folder(paths[side]) && !machine.is_folder(other) &&
        !is_recursive) {
      machine.read(inside(paths[side], base_name(other.text)));
    } else {
      machine.read_tree(paths[side], descent);
    }
  }
}

}  // namespace postern::policy::shell::programs
