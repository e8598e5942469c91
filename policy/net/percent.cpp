#include "policy/net/percent.h"

#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace postern::policy {

bool is_unreserved(char c) { return boost::urls::unreserved_chars(c); }

std::string percent_encoded(std::string_view text, bool (*keeps)(char)) {
  return boost::urls::encode(text, [keeps](char c) { return keeps(c); });
}

std::string percent_encoded_path(std::string_view path) {
  return percent_encoded(path, [](char c) { return c == '/' || is_unreserved(c); });
}

std::optional<std::string> percent_decoded(std::string_view text, bool plus_is_space) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  if (!encoded) return std::nullopt;
  boost::urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  return encoded->decode(options);
}

}  // namespace postern::policy
