#include "policy/analysis/languages.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "grammar/text/text.h"
#include "policy/decide/git.h"

namespace postern::policy::analysis {
namespace {

Bytes bytes_between(unsigned first, unsigned last) {
  Bytes bytes;
  for (unsigned byte = first; byte <= last; ++byte) bytes.set(byte);
  return bytes;
}

// A character in UTF-8 that is not in `excluded`.
Regex character(Regexes& regexes, const Bytes& excluded) {
  static const Bytes narrow = bytes_between(0, 0x7f);
  static const Bytes leading = bytes_between(0xc0, 0xff);
  static const Bytes trailing = bytes_between(0x80, 0xbf);
  const Regex wide = regexes.then(regexes.one_of(leading), regexes.some(regexes.one_of(trailing)));
  return regexes.either(regexes.one_of(narrow & ~excluded), wide);
}

enum class Case { exact, ignored };

Regex path_language(Regexes& regexes, std::string_view glob, char separator, Case letters) {
  const std::string_view slash(&separator, 1);
  std::vector<Regex> parts;
  while (!glob.empty()) {
    std::size_t length = 1;
    if (glob[0] == separator && glob.substr(1, 2) == "**" && (glob.size() == 3 || glob[3] == separator)) {
      parts.push_back(regexes.optional(regexes.then(regexes.literal(slash), Regexes::anything)));
      length = 3;
    } else if (glob.starts_with("**")) {
      parts.push_back(Regexes::anything);
      length = 2;
    } else if (glob[0] == '*') {
      parts.push_back(regexes.repeated(regexes.one_of(~bytes_of(slash))));
    } else if (glob[0] == '?') {
      // Only a whole character counts: PathGlob takes all its bytes at once.
      parts.push_back(character(regexes, bytes_of(slash)));
    } else {
      const std::string_view byte = glob.substr(0, 1);
      parts.push_back(regexes.one_of(letters == Case::exact ? bytes_of(byte)
                                                            : bytes_of(byte) | bytes_of(grammar::upper_case(byte))));
    }
    glob.remove_prefix(length);
  }
  return std::accumulate(parts.rbegin(), parts.rend(), Regexes::empty_text,
                         [&](Regex rest, Regex part) { return regexes.then(part, rest); });
}

}  // namespace

Regex ending_in(Regexes& regexes, std::string_view text) {
  return regexes.then(Regexes::anything, regexes.literal(text));
}

Regex containing(Regexes& regexes, std::string_view text) {
  return regexes.sequence({Regexes::anything, regexes.literal(text), Regexes::anything});
}

Regex text_without(Regexes& regexes, std::string_view excluded) {
  // No pattern names a control character, so any other unnamed character does for one.
  return regexes.some(character(regexes, bytes_of(excluded) | bytes_between(0, '\b') | bytes_between('\n', 0x1f)));
}

Regex glob_language(Regexes& regexes, const TextGlob& glob, Regex star, std::string_view spaces) {
  const std::string_view text = glob.text();
  Regex rest = Regexes::empty_text;
  for (std::size_t i = text.size(); i > 0; --i) {
    const std::string_view byte = text.substr(i - 1, 1);
    rest = regexes.then(byte == "*" ? star : regexes.one_of(bytes_of(byte == " " ? spaces : byte)), rest);
  }
  return rest;
}

Regex glob_language(Regexes& regexes, const PathGlob& glob) {
  return path_language(regexes, glob.text(), '/', Case::exact);
}

Regex repository_language(Regexes& regexes, const PathGlob& glob) {
  Regex paths = path_language(regexes, glob.text(), '/', Case::ignored);
  // Undoes repository_key, which takes each of these off if it is there.
  for (const std::string_view text : {"/", ".git", "/"}) {
    const Regex suffix = path_language(regexes, text, '/', Case::ignored);
    const Regex as_it_is = regexes.without(paths, regexes.then(Regexes::anything, suffix));
    paths = regexes.either(as_it_is, regexes.then(paths, suffix));
  }
  Regex request = regexes.literal(git_discovery);
  for (const RuleKind kind : {RuleKind::fetch, RuleKind::push}) {
    request = regexes.either(request, regexes.literal("/" + git_service(kind).text()));
  }
  return regexes.then(paths, request);
}

Regex host_language(Regexes& regexes, const HostPattern& pattern) {
  if (const auto* host = std::get_if<HostPattern::Name>(&pattern.hosts)) return regexes.literal(host->name);
  if (const auto* subdomains = std::get_if<HostPattern::Subdomains>(&pattern.hosts)) {
    return ending_in(regexes, "." + subdomains->of);
  }
  const auto* like = std::get_if<HostPattern::Like>(&pattern.hosts);
  if (std::holds_alternative<HostPattern::Packed>(pattern.hosts)) throw std::logic_error("a packed list is analysed");
  if (like == nullptr) return Regexes::anything;
  if (like->glob.starts_with("*.")) return path_language(regexes, "*" + like->glob, '.', Case::exact);
  return path_language(regexes, like->glob, '.', Case::exact);
}

Regex host_names(Regexes& regexes) {
  const Regex label = regexes.some(regexes.one_of(bytes_of(small_letters) | bytes_of(digits) | bytes_of("-_")));
  const Regex last = regexes.without(label, regexes.some(regexes.one_of(bytes_of(digits))));
  return regexes.then(regexes.repeated(regexes.then(label, regexes.literal("."))), last);
}

Regex host_literals(Regexes& regexes) {
  const Regex number = regexes.some(regexes.one_of(bytes_of(digits)));
  const Regex part = regexes.then(number, regexes.literal("."));
  const Regex inside = regexes.some(regexes.one_of(bytes_of(digits) | bytes_of("abcdef:.")));
  const Regex v6 = regexes.sequence({regexes.literal("["), inside, regexes.literal("]")});
  return regexes.either(regexes.sequence({part, part, part, number}), v6);
}

Regex normal_paths(Regexes& regexes) {
  const Regex dots = regexes.then(regexes.literal("."), regexes.optional(regexes.literal(".")));
  const Regex segment = regexes.without(text_without(regexes, "/"), dots);
  return regexes.repeated(regexes.then(regexes.literal("/"), segment));
}

std::string longest_piece(std::string_view glob, std::string_view wildcards) {
  const auto pieces = grammar::split(glob, wildcards);
  return pieces.empty() ? "" : std::string(std::ranges::max(pieces, {}, &std::string_view::size));
}

}  // namespace postern::policy::analysis
