#include "policy/net/url.h"

#include <algorithm>

#include <boost/url/decode_view.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/net/percent.h"

namespace postern::policy {
namespace {

namespace urls = boost::urls;
using grammar::BadValue;
using Characters = urls::grammar::lut_chars;

constexpr Characters path_characters = urls::pchars + '/';

// Leaves escaped exactly the bytes that may not stand in a path, and those that were escaped and are not `decoded`.
std::string rewrite_escapes(std::string_view path, const Characters& decoded) {
  std::string result;
  result.reserve(path.size());
  for (std::size_t i = 0; i < path.size(); ++i) {
    char c = path[i];
    const bool was_escaped = c == '%';
    if (was_escaped) {
      const auto escape = urls::make_pct_string_view(path.substr(i, 3));
      if (!escape) throw BadValue(fmt::format("`{}` is not an escape", path.substr(i, 3)), "write `%` itself as %25");
      c = (**escape).front();
      i += 2;
    }
    if (was_escaped ? decoded(c) : path_characters(c)) {
      result += c;
    } else {
      result += percent_encoded({&c, 1}, [](char /*any*/) { return false; });
    }
  }
  return result;
}

// Rebuilds `path` from what `append(result, segment, is_last)` makes of each of its segments.
template <typename Append>
std::string map_segments(std::string_view path, Append append) {
  std::string result;
  for (std::size_t start = 1; start <= path.size();) {
    const std::size_t end = std::min(path.find('/', start), path.size());
    append(result, path.substr(start, end - start), end == path.size());
    start = end + 1;
  }
  return result;
}

std::string remove_dot_segments(std::string_view path) {
  return map_segments(path, [](std::string& result, std::string_view segment, bool is_last) {
    if (segment == ".." && !result.empty()) result.resize(result.rfind('/'));
    if (segment != "." && segment != "..") {
      result.append("/").append(segment);
    } else if (is_last) {
      result += '/';
    }
  });
}

std::string decode_delimiters(std::string_view path) { return rewrite_escapes(path, path_characters); }

std::string backslashes_as_slashes(std::string_view path) {
  constexpr std::string_view backslash = "%5C";
  std::string result;
  for (std::size_t at = path.find(backslash); at != npos; at = path.find(backslash)) {
    result.append(path.substr(0, at)).append("/");
    path.remove_prefix(at + backslash.size());
  }
  return result.append(path);
}

std::string drop_parameters(std::string_view path) {
  return map_segments(path, [](std::string& result, std::string_view segment, bool /*is_last*/) {
    result.append("/").append(segment.substr(0, segment.find(';')));
  });
}

std::string merge_slashes(std::string_view path) {
  return map_segments(path, [](std::string& result, std::string_view segment, bool is_last) {
    if (!segment.empty() || is_last) result.append("/").append(segment);
  });
}

void add_once(std::vector<std::string>& paths, std::string path) {
  if (std::ranges::find(paths, path) == paths.end()) paths.push_back(std::move(path));
}

}  // namespace

Url Url::parse(std::string_view text) {
  const auto refuse = [&](std::string help) {
    // A query or a login may hold a secret, and this message may reach the log.
    const std::string_view shown = text.substr(0, text.find_first_of("?#"));
    return BadValue(
        fmt::format("{} is not a usable URL", shown.find('@') == npos ? fmt::format("`{}`", shown) : "this"),
        std::move(help));
  };
  const std::size_t separator = text.find("://");
  const std::string name = grammar::lower_case(text.substr(0, separator));
  if (separator == npos || (name != "http" && name != "https")) throw refuse("it must start with http:// or https://");
  if (text.find('#') != npos) throw refuse("a request has no #fragment");
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
    throw refuse("it has a control character");
  }

  std::string_view rest = text.substr(separator + 3);
  std::optional<std::string> query;
  if (const std::size_t mark = rest.find('?'); mark != npos) {
    query = rest.substr(mark + 1);
    rest = rest.substr(0, mark);
  }
  const std::string_view authority = rest.substr(0, rest.find('/'));
  // The text is not repeated, since it may hold a password.
  if (authority.find('@') != npos)
    throw BadValue("a URL with a user name is not usable", "leave out the part up to `@`");

  const Scheme scheme = name == "https" ? Scheme::https : Scheme::http;
  return {scheme, Endpoint::parse(authority, default_port(scheme)), normalise_path(rest.substr(authority.size())),
          std::move(query)};
}

std::string Url::authority() const {
  return endpoint.port == default_port(scheme) ? endpoint.host.text() : endpoint.text();
}

std::string Url::target() const { return query ? path + "?" + *query : path; }

std::string parse_method(std::string_view text) {
  std::string method = grammar::upper_case(text);
  if (method.empty() || method.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") != npos) {
    throw BadValue(fmt::format("`{}` is not an HTTP method", text));
  }
  if (method != text) throw BadValue("methods are written in upper case", fmt::format("write `{}`", method));
  return method;
}

std::string normalise_path(std::string_view path) {
  std::string escaped = rewrite_escapes(path, urls::unreserved_chars);
  if (!escaped.starts_with('/')) escaped.insert(0, 1, '/');
  return escaped.find("/.") == npos ? escaped : remove_dot_segments(escaped);
}

std::vector<std::string> other_readings(std::string_view path) {
  if (path.find('%') == npos && path.find(';') == npos && path.find("//") == npos) return {};

  // A server may take any subset of these steps. Each can uncover dot segments, which it may or may not remove.
  // Servers differ on whether parameters go before decoding, and slashes before dots.
  std::vector<std::string> readings{std::string(path)};
  for (const auto step : {drop_parameters, decode_delimiters, backslashes_as_slashes, drop_parameters, merge_slashes,
                          remove_dot_segments, merge_slashes}) {
    for (std::size_t i = 0, known = readings.size(); i < known; ++i) add_once(readings, step(readings[i]));
  }
  readings.erase(readings.begin());
  return readings;
}

std::optional<std::vector<std::pair<std::string, std::string>>> decode_form(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> fields;
  for (const std::string_view field : grammar::split(text, "&")) {
    const std::size_t equals = field.find('=');
    auto name = percent_decoded(field.substr(0, equals), /*plus_is_space=*/true);
    auto value = percent_decoded(equals == npos ? "" : field.substr(equals + 1), /*plus_is_space=*/true);
    if (!name || !value) return std::nullopt;
    fields.emplace_back(std::move(*name), std::move(*value));
  }
  return fields;
}

}  // namespace postern::policy
