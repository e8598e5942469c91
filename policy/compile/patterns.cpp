#include "policy/compile/patterns.h"

#include <algorithm>

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/decide/git.h"
#include "policy/net/url.h"

namespace postern::policy {
namespace {

using grammar::BadValue;

constexpr std::size_t longest_pattern = 4096;

bool has(std::string_view text, std::string_view part) { return text.find(part) != npos; }

void check_reserved(std::string_view text) {
  if (text.size() > longest_pattern) throw BadValue(fmt::format("a pattern has at most {} bytes", longest_pattern));
  if (has(text, "{") || has(text, "}")) {
    throw BadValue("`{` and `}` are reserved in a pattern", "write the alternatives as a comma list");
  }
  if (text.starts_with('!')) throw BadValue("a leading `!` is reserved in a pattern", "use `except`");
}

void check_pattern(std::string_view text) {
  if (text.find_first_not_of(" \t") == npos) throw BadValue("this pattern is empty");
  check_reserved(text);
}

PathGlob path_glob(std::string text) {
  if (has(text, "***")) throw BadValue("`***` is not a wildcard", "`*` stays in a segment, and `**` crosses segments");
  return PathGlob(std::move(text));
}

// ADDRESS/BITS or [ADDRESS]/BITS, where the bits may also stand inside the brackets.
IpRange parse_range(std::string_view written) {
  std::string text(written);
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  const std::optional<IpRange> range = IpRange::parse(text);
  if (!range) {
    throw BadValue(fmt::format("`{}` is not a host or an address range", written),
                   "only `http`, `fetch` and `push` rules have paths");
  }
  if (IpAddress::parse(text.substr(0, text.find('/'))) != range->first) {
    throw BadValue(fmt::format("`{}` is not the start of its range", written),
                   fmt::format("write `{}`", range->text()));
  }
  return *range;
}

HostPattern::Subdomains parse_subdomains(std::string_view text) {
  if (!text.starts_with("*.") || has(text.substr(1), "*")) {
    throw BadValue(fmt::format("`{}` has a wildcard where none can stand", text),
                   "write `*` for every host, or `*.a.com` for every subdomain of a.com");
  }
  const Host parent = Host::parse(text.substr(2));
  if (parent.address()) throw BadValue("an address has no subdomains", "write a range, such as 10.0.0.0/8");
  return {parent.text()};
}

void refuse_scheme(std::string_view text) {
  if (const std::size_t separator = text.find("://"); separator != npos && separator < text.find('/')) {
    throw BadValue("a pattern has no scheme",
                   fmt::format("write `{}`; the port `:443` keeps a rule to HTTPS", text.substr(separator + 3)));
  }
}

HostPattern parse_host_like(std::string_view text) {
  refuse_scheme(text);
  const auto [host, port] = split_port(text);
  if (!has(host.substr(host.starts_with("*.") ? 1 : 0), "*") || host == "*") return parse_host_pattern(text);
  if (has(host, "**")) throw BadValue("`**` is not a wildcard in a host", "a leading `*.` is any number of labels");
  std::string example(host);
  std::ranges::replace(example, '*', 'x');
  Host::parse(example);
  const std::string glob = grammar::lower_case(host.substr(0, host.size() - (host.ends_with('.') ? 1 : 0)));
  HostPattern pattern{HostPattern::Like{glob}};
  if (port) pattern.ports = {*port};
  return pattern;
}

std::optional<PathGlob> parse_url_path(std::string_view path) {
  if (has(path, "?")) throw BadValue("a pattern has no query", "test it with `when query.NAME = VALUE`");
  if (has(path, "#")) throw BadValue("a request has no #fragment");
  if (path.empty() || path == "/**") return std::nullopt;
  if (has(path, "//")) throw BadValue("this path has a doubled slash", "a request's `//` is also read as `/`");
  return path_glob(normalise_path(path));
}

NetworkPattern parse_web_pattern(std::string_view text, PatternPlace place) {
  refuse_scheme(text);
  const std::size_t slash = std::min(text.find('/'), text.size());
  if (slash == 0) throw BadValue(fmt::format("`{}` has no host", text), fmt::format("for any host, write `*{}`", text));
  NetworkPattern pattern{parse_host_pattern(text.substr(0, slash)), parse_url_path(text.substr(slash))};

  if (slash < text.size() && IpRange::parse(text)) {
    throw BadValue(fmt::format("`{}` could be a range or a path", text), "an address range needs a `connect` rule");
  }
  if (is_git(place.kind) && pattern.path) pattern.path = PathGlob(repository_key(pattern.path->text()));
  if (pattern.host.ports.empty() && place.verdict == Verdict::allow && !place.in_exception) {
    pattern.host.ports = {80, 443};
  }
  return pattern;
}

FilePattern parse_file_pattern(std::string_view text, Verdict verdict) {
  if (text.starts_with('$')) throw BadValue("a pattern has no variables", "write `~/` for the home folder");
  const bool is_home = text == "~" || text.starts_with("~/");
  if (text.starts_with('~') && !is_home) throw BadValue("only `~/` names a home folder", "write the path in full");

  const auto segments = grammar::split(text.substr(is_home ? 1 : 0), "/");
  const bool is_anchored = is_home || text.starts_with('/') || segments.front() == ".";
  const bool at_any_depth = !is_anchored && (segments.size() == 1 || verdict != Verdict::allow);

  std::string glob = at_any_depth ? "/**" : "";
  const auto append = [&](std::string_view segment) {
    if (segment != "." && !(segment == "**" && glob.ends_with("/**"))) glob.append("/").append(segment);
  };
  for (const std::string_view segment : segments) {
    if (segment == "..") throw BadValue("a pattern cannot have `..`", "write the path from `/`, `~/` or `./`");
    append(segment);
  }
  append("**");

  const Anchor relative = is_home ? Anchor::home : Anchor::workspace;
  return {text.starts_with('/') ? Anchor::root : relative, path_glob(std::move(glob))};
}

ProgramPattern parse_program_pattern(std::string_view text) {
  const auto words = grammar::split(text, " \t");
  const std::string_view program = words.front();
  if (has(program, "/")) {
    throw BadValue("a program is matched by its base name, wherever it lies",
                   fmt::format("write `{}`", text.substr(program.data() - text.data() + program.rfind('/') + 1)));
  }
  ProgramPattern pattern{TextGlob(std::string(program))};
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].size() > 1 && words[i].starts_with('-')) {
      throw BadValue(fmt::format("the option `{}` is inside the pattern", words[i]),
                     fmt::format("write `with {}` after the pattern, so that it matches in any position", words[i]));
    }
    if (i > 0) pattern.operands.emplace_back(std::string(words[i]));
  }
  return pattern;
}

}  // namespace

HostPattern parse_host_pattern(std::string_view text) {
  check_pattern(text);
  refuse_scheme(text);
  const auto [host, port] = split_port(text);
  HostPattern pattern;
  if (port) pattern.ports = {*port};
  if (host == "*") return pattern;

  if (has(host, "/")) {
    pattern.hosts = parse_range(host);
  } else if (has(host, "*")) {
    pattern.hosts = parse_subdomains(host);
  } else if (const Host exact = Host::parse(host); exact.address()) {
    pattern.hosts = IpRange{*exact.address()};
  } else {
    pattern.hosts = HostPattern::Name{exact.text()};
  }
  return pattern;
}

Pattern parse_pattern(std::string_view text, PatternPlace place) {
  check_pattern(text);
  if (place.kind == RuleKind::connect) return NetworkPattern{parse_host_pattern(text)};
  if (is_network(place.kind)) return parse_web_pattern(text, place);
  if (is_file(place.kind)) return parse_file_pattern(text, place.verdict);
  if (place.kind == RuleKind::exec) return parse_program_pattern(text);
  return ToolPattern{TextGlob(std::string(text))};
}

Pattern parse_like_pattern(std::string_view text, RuleKind kind) {
  check_pattern(text);
  if (kind == RuleKind::exec) return CommandPattern{TextGlob(std::string(text))};
  if (kind == RuleKind::connect) return NetworkPattern{parse_host_like(text)};
  throw BadValue("only `exec` and `connect` rules have `like`");
}

PathGlob parse_ref_pattern(std::string_view text) {
  check_pattern(text);
  if (text.find_first_of(" ~^:\\") != npos) throw BadValue(fmt::format("`{}` cannot be the name of a ref", text));
  return path_glob(full_ref(text));
}

TextGlob parse_value_pattern(std::string_view text) {
  check_reserved(text);
  return TextGlob(std::string(text));
}

std::string parse_flag(std::string_view text) {
  if (text.size() < 2 || !text.starts_with('-') || text == "--" || text.find_first_of(" *") != npos) {
    throw BadValue(fmt::format("`{}` is not a flag", text), "write one such as `-f` or `--force`");
  }
  return std::string(text);
}

}  // namespace postern::policy
