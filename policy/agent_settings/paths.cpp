#include "policy/agent_settings/paths.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "grammar/text/text.h"
#include "policy/compile/patterns.h"

namespace postern::policy::agent_settings {
namespace {

constexpr std::size_t most_alternatives = 64;

// Writes out what Postern's patterns lack: `[ab]`, `{a,b}` and backslashes.
class Alternatives {
 public:
  explicit Alternatives(std::string_view pattern) {
    while (!pattern.empty()) pattern.remove_prefix(add_next(pattern));
  }

  std::vector<std::string> texts{""};
  bool is_exact = true;
  bool has_braces = false;

 private:
  // Returns how many characters it has used.
  std::size_t add_next(std::string_view rest) {
    if (rest.front() == '\\' && rest.size() > 1) {
      add_literal(rest[1]);
      return 2;
    }
    const std::size_t end = rest.front() == '[' ? rest.find(']', 2) : rest.front() == '{' ? rest.find('}') : npos;
    const std::string_view inside = end != npos ? rest.substr(1, end - 1) : "";
    if (!inside.empty() && rest.front() == '[') {
      add_one_of(members_of(inside), "?");
    } else if (inside.find(',') != npos && inside.find_first_of("{[\\") == npos) {
      const auto words = grammar::split_at_each(inside, ',');
      add_one_of({words.begin(), words.end()}, "*");
      has_braces = true;
    } else {
      rest.front() == '*' || rest.front() == '?' ? add(rest.substr(0, 1)) : add_literal(rest.front());
      return 1;
    }
    return end + 1;
  }

  // Empty if they cannot be listed.
  static std::vector<std::string> members_of(std::string_view set) {
    std::vector<std::string> members;
    for (std::size_t i = 0; i < set.size(); ++i) {
      const auto first = static_cast<unsigned char>(set[i]);
      if (i + 2 < set.size() && set[i + 1] == '-') i += 2;
      for (int c = first; c <= static_cast<unsigned char>(set[i]); ++c) {
        if (std::isalnum(c) == 0 && c != '.' && c != '_' && c != '-') return {};
        members.emplace_back(1, static_cast<char>(c));
      }
    }
    return members;
  }

  void add(std::string_view part) {
    for (std::string& text : texts) text += part;
  }

  void add_literal(char c) {
    const bool is_reserved = std::string_view("*?{}").find(c) != npos || (c >= 0 && c < ' ');
    is_exact = is_exact && !is_reserved;
    add(is_reserved ? "?" : std::string_view(&c, 1));
  }

  void add_one_of(const std::vector<std::string>& parts, std::string_view wildcard) {
    if (parts.empty() || texts.size() * parts.size() > most_alternatives) {
      is_exact = false;
      return add(wildcard);
    }
    std::vector<std::string> longer;
    for (const std::string& text : texts) {
      for (const std::string& part : parts) longer.push_back(text + part);
    }
    texts = std::move(longer);
  }
};

// Only a whole segment `**` crosses folders.
std::string segment_glob(std::string_view segment) {
  std::string glob(segment);
  if (glob == "**") return glob;
  glob.erase(std::unique(glob.begin(), glob.end(), [](char a, char b) { return a == '*' && b == '*'; }), glob.end());
  return glob;
}

std::string absolute_form(const std::string& spelled, const Roots& roots) {
  if (spelled.starts_with('/')) return spelled;
  return (spelled.starts_with('~') ? roots.home : roots.workspace) + spelled.substr(1);
}

std::string joined(std::string path, std::string_view rest, const Roots& roots) {
  const auto segments = grammar::split(rest, "/");
  for (const std::string_view segment : segments) {
    if (segment != ".") path.append(path.ends_with('/') ? "" : "/").append(segment_glob(segment));
  }
  while (path.ends_with("/**") && path != "/**") path.resize(path.size() - 3);
  if (std::ranges::find(segments, "..") == segments.end()) return path;
  return spell_folder(std::filesystem::path(absolute_form(path, roots)).lexically_normal(), roots);
}

std::optional<std::string_view> platform_of(std::string_view path, Verdict verdict) {
  const auto is_drive = [&](std::size_t at, std::string_view after) {
    return path.size() > at + 1 && std::isalpha(static_cast<unsigned char>(path[at])) != 0 &&
           after.find(path[at + 1]) != npos;
  };
  if ((is_drive(0, ":") && path.find_first_of("/\\") == 2) || path.starts_with("\\\\")) return "Windows";
  // A deny of such a path does no harm, but an allow would have the sandbox create it.
  if (verdict != Verdict::allow) return std::nullopt;
  if (path.starts_with("//") && is_drive(2, "/")) return "Windows";
  if (path.starts_with("//")) path.remove_prefix(1);
  constexpr std::array of_macos{"/Users/", "/private/", "/var/folders/", "/Library/", "/Volumes/", "~/Library/"};
  if (std::ranges::any_of(of_macos, [&](const char* start) { return path.starts_with(start); })) return "macOS";
  return std::nullopt;
}

Rendering render(std::string_view whole, const std::vector<std::string>& folders, std::string_view rest,
                 Verdict verdict, const Roots& roots) {
  if (whole.empty()) return unusable("this entry names no path");
  if (const auto platform = platform_of(whole, verdict)) {
    return unusable("this path is for " + std::string(*platform) + ", and has no effect here");
  }
  const Alternatives alternatives(rest);
  Rendering rendering;
  if (alternatives.has_braces || !alternatives.is_exact) {
    if (verdict == Verdict::allow) return unusable("Postern has no pattern for exactly these paths, so none is opened");
    rendering.remark = {Change::widened, "Postern has no pattern for exactly these paths"};
  }
  if (alternatives.has_braces) {
    rendering.remark = {Change::widened, "the agent takes braces literally; Postern reads them as alternatives", true,
                        "write one entry for each alternative"};
  }
  for (const std::string& folder : folders) {
    for (const std::string& text : alternatives.texts) rendering.patterns.push_back({joined(folder, text, roots)});
  }
  return rendering;
}

bool is_in_home(std::string_view path) { return path == "~" || path.starts_with("~/"); }

// gitignore's rule, and the agent's addition to it.
bool holds_at_any_depth(std::string_view pattern, Verdict verdict) {
  if (pattern.starts_with("./") && verdict == Verdict::allow) return false;
  auto segments = grammar::split(pattern, "/");
  std::erase(segments, ".");
  if (segments.empty() || segments.front() == "..") return false;
  return segments.size() == 1 || (verdict != Verdict::allow && segments.size() == 2 && segments.back() == "**");
}

}  // namespace

bool is_relative_rule_path(std::string_view pattern) { return !pattern.starts_with('/') && !is_in_home(pattern); }

Rendering render_rule_path(std::string_view pattern, Verdict verdict, const Anchors& anchors) {
  const Roots& roots = anchors.roots;
  if (pattern.starts_with("//")) return render(pattern, {"/"}, pattern, verdict, roots);
  if (is_in_home(pattern)) return render(pattern, {"~"}, pattern.substr(1), verdict, roots);
  if (is_relative_rule_path(pattern)) {
    const bool at_any_depth = holds_at_any_depth(pattern, verdict);
    return render(pattern, {at_any_depth ? "**" : "."}, pattern, verdict, roots);
  }
  if (verdict == Verdict::allow) return render(pattern, {anchors.of_rules.front()}, pattern, verdict, roots);
  Rendering rendering = render(pattern, anchors.of_rules, pattern, verdict, roots);
  if (anchors.of_rules.size() > 1 && !rendering.remark) {
    rendering.remark = {Change::widened, "where this file's `/` starts is in doubt, so each reading is covered"};
  }
  return rendering;
}

Rendering render_list_path(std::string_view path, Verdict verdict, const Anchors& anchors) {
  if (is_in_home(path)) return render(path, {"~"}, path.substr(1), verdict, anchors.roots);
  return render(path, {path.starts_with('/') ? "/" : anchors.of_lists}, path, verdict, anchors.roots);
}

std::string spell_folder(const std::string& folder, const Roots& roots) {
  std::string plain = folder.size() > 1 && folder.ends_with('/') ? folder.substr(0, folder.size() - 1) : folder;
  if (const auto rest = path_within(roots.workspace, plain)) return "." + std::string(*rest);
  if (const auto rest = path_within(roots.home, plain)) return "~" + std::string(*rest);
  return plain;
}

FilePattern parse_draft_path(const DraftPattern& pattern) {
  return std::get<FilePattern>(parse_pattern(pattern.text, {RuleKind::read, Verdict::deny}));
}

bool covers(const FilePattern& outer, const DraftPattern& inner, const Roots& roots) {
  // The inner pattern's wildcards are matched as plain characters, which only the outer one's wildcards can do.
  const FilePattern parsed = parse_draft_path(inner);
  std::string_view glob = parsed.glob.text();
  glob.remove_suffix(std::string_view("/**").size());
  const std::string path = std::string(roots.folder(parsed.anchor)).append(glob);
  const auto rest = path_within(roots.folder(outer.anchor), path);
  return rest && outer.glob.matches(*rest);
}

}  // namespace postern::policy::agent_settings
