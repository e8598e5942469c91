#include "gateway/hub/server/page/page.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include "audit/tree/hash.h"

namespace postern::gateway::hub {
namespace {

struct Asset {
  std::string_view name;
  std::string_view text;
};

constexpr auto assets = std::to_array<Asset>({
#include <generated/hub_assets.inc>
});

// Nothing inline and nothing from elsewhere. With Trusted Types and no policy, no script can turn text into markup.
constexpr const char* content_security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const char* content_type_of(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return "text/html; charset=utf-8";
}

Response serve(const Request& request, std::string_view name) {
  const auto* asset = std::ranges::find(assets, name, &Asset::name);
  if (asset == assets.end()) throw HttpError(404, "the page has no such file");

  const std::string tag = fmt::format("\"{}\"", audit::Sha256().add(asset->text).finish().hex());
  Response response;
  response.content_type = content_type_of(name);
  response.headers = {{"Content-Security-Policy", content_security_policy},
                      {"Cross-Origin-Opener-Policy", "same-origin"},
                      {"Cache-Control", "no-cache"},
                      {"ETag", tag}};
  if (request.head.lists("if-none-match", tag)) {
    response.status = 304;
  } else {
    response.body = asset->text;
  }
  return response;
}

}  // namespace

void add_page_routes(Router& router) {
  router.add("GET", "/", Access::anyone, no_body, "The web page",
             [](const Request& request, Hub& /*hub*/) { return serve(request, "index.html"); });
  router.add("GET", "/assets/{name}", Access::anyone, no_body, "A file of the web page",
             [](const Request& request, Hub& /*hub*/) { return serve(request, request.path_values.at("name")); });
}

}  // namespace postern::gateway::hub
