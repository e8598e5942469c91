#include "gateway/report/page.h"

#include <array>
#include <string_view>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/tree/hash.h"

namespace postern::gateway::report {
namespace {

constexpr auto assets = std::to_array<std::pair<std::string_view, std::string_view>>({
#include <generated/page.inc>
});
// In the order of their names.
constexpr std::string_view page_css = assets[0].second;
constexpr std::string_view page_html = assets[1].second;
constexpr std::string_view page_js = assets[2].second;
static_assert(assets[0].first == "page.css" && assets[1].first == "page.html" && assets[2].first == "page.js");

std::string digest_of(std::string_view text) { return audit::Sha256().add(text).finish().base64(); }

// Without a `<`, no text can end the script element that holds it.
std::string embedded(const nlohmann::json& report) {
  std::string text;
  for (const char byte : report.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace)) {
    byte == '<' ? text += "\\u003c" : text += byte;
  }
  return text;
}

}  // namespace

std::string page_of(const nlohmann::json& report) {
  const std::string style_digest = digest_of(page_css);
  const std::string script_digest = digest_of(page_js);
  const std::string data = embedded(report);
  return fmt::format(fmt::runtime(page_html), fmt::arg("style", page_css), fmt::arg("style_digest", style_digest),
                     fmt::arg("script", page_js), fmt::arg("script_digest", script_digest), fmt::arg("data", data));
}

}  // namespace postern::gateway::report
