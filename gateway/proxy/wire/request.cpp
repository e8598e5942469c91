#include "gateway/proxy/wire/request.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "gateway/proxy/wire/failure.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

using grammar::BadValue;

Failure bad_request(const BadValue& problem) {
  return {Status::bad_request, fmt::format("bad request: {}", problem.what())};
}

bool has_body(const Framing& framing) { return framing.chunked || framing.length.value_or(0) > 0; }

policy::Url url_of(const Head& head, const std::optional<Tunnel>& tunnel) {
  if (head.count("host") != 1) throw BadValue("a request needs exactly one Host header");
  const bool is_path = head.target.starts_with('/');
  if (!tunnel) {
    if (is_path) throw BadValue("this is a proxy, so ask it for a whole URL");
    return policy::Url::parse(head.target);
  }
  const bool is_secure = tunnel->scheme == policy::Scheme::https;
  const policy::Endpoint& end = tunnel->endpoint;
  policy::Url url =
      policy::Url::parse(is_path ? (is_secure ? "https://" : "http://") + end.text() + head.target : head.target);
  const std::string& host = *head.find("host");
  if (url.endpoint != end || url.scheme != tunnel->scheme ||
      (host != url.authority() &&
       policy::Endpoint::parse(host, default_port(is_secure ? policy::Scheme::https : policy::Scheme::http)) != end)) {
    throw BadValue(fmt::format("the tunnel leads to {}, and the request names another host", end.text()));
  }
  return url;
}

// An offer is dropped if it rides on another request, which UPGRADE would hide from the rules, or if it is for HTTP/2,
// whose requests would go unjudged. Clients make that one unasked, and carry on without it.
std::optional<std::string> upgrade_of(const Head& head, const Framing& framing) {
  if (head.method != "GET" || has_body(framing) || head.is_http_1_0) return std::nullopt;
  if (head.count("upgrade") != 1 || !head.lists("connection", "upgrade")) return std::nullopt;
  if (head.lists("upgrade", "h2c")) return std::nullopt;
  return *head.find("upgrade");
}

void add_upgrade(std::string protocol, std::vector<Header>& headers) {
  headers.push_back({"Connection", "Upgrade"});
  headers.push_back({"Upgrade", std::move(protocol)});
}

bool expects_continue_in(const Head& head) {
  const std::string* expectation = head.find("expect");
  if (expectation && grammar::lower_case(*expectation) != "100-continue") {
    throw Failure(Status::expectation_failed, "the only Expect that is understood is 100-continue");
  }
  return expectation != nullptr && !head.is_http_1_0;
}

std::string text_of(const std::array<std::string_view, 3>& first_line, const std::vector<Header>& headers) {
  constexpr std::size_t usual_size = 500;
  std::string text;
  text.reserve(usual_size);
  text.append(first_line[0]).append(" ").append(first_line[1]).append(" ").append(first_line[2]).append("\r\n");
  append_headers(headers, text);
  return text;
}

bool wants_group(const std::vector<std::string>& wanted, std::string_view prefix) {
  const auto first = std::ranges::lower_bound(wanted, prefix);
  return first != wanted.end() && first->starts_with(prefix);
}

}  // namespace

Request Request::from(Head head, const Framing& framing, const std::optional<Tunnel>& tunnel) try {
  head.method = grammar::upper_case(head.method);
  if (head.method == "UPGRADE" || head.method == "CONNECT") throw BadValue(head.method + " cannot be forwarded");
  std::optional<std::string> upgrade = upgrade_of(head, framing);
  Request request{.method = head.method,
                  .url = url_of(head, tunnel),
                  .framing = framing,
                  .is_upgrade = upgrade.has_value(),
                  .expects_continue = expects_continue_in(head),
                  .wants_trailers = head.lists("te", "trailers"),
                  .is_http_1_0 = head.is_http_1_0,
                  .keeps_alive = head.keeps_alive()};
  request.headers = std::move(head.headers);
  remove_hop_by_hop(request.headers);
  std::erase_if(request.headers, [](const Header& header) { return header.is("host") || header.is("expect"); });
  request.headers.insert(request.headers.begin(), {"Host", request.url.authority()});
  add_framing(framing, request.headers);
  if (upgrade) add_upgrade(std::move(*upgrade), request.headers);
  return request;
} catch (const BadValue& problem) {
  throw bad_request(problem);
}

std::string Request::head_text() const { return text_of({method, url.target(), "HTTP/1.1"}, headers); }

std::vector<Header> Request::http2_fields() const {
  std::vector<Header> fields{{":method", method},
                             {":scheme", url.scheme == policy::Scheme::https ? "https" : "http"},
                             {":authority", url.authority()},
                             {":path", url.target()}};
  std::ranges::copy_if(headers, std::back_inserter(fields),
                       [](const Header& header) { return !header.is("host") && !header.is("transfer-encoding"); });
  if (wants_trailers) fields.push_back({"te", "trailers"});
  return fields;
}

policy::Fields Request::header_fields(const std::vector<std::string>& wanted) const {
  policy::Fields fields;
  if (wants_group(wanted, "header.")) {
    for (const Header& header : headers) fields.add("header." + grammar::lower_case(header.name), header.value);
  }
  std::erase_if(fields.values, [&](const auto& field) { return !std::ranges::binary_search(wanted, field.first); });
  return fields;
}

bool is_connect(const Head& head) { return head.method == "CONNECT"; }

policy::Endpoint connect_target(const Head& head, const Framing& framing) try {
  if (has_body(framing)) throw BadValue("CONNECT has no body");
  if (head.count("host") > 1) throw BadValue("there is more than one Host header");
  return policy::Endpoint::parse(head.target);
} catch (const BadValue& problem) {
  throw bad_request(problem);
}

Framing frame_http2_request(Head& head, bool has_body) try {
  std::vector<Header> headers;
  std::optional<std::size_t> cookie;
  for (Header& header : head.headers) {
    const bool repeats_authority = header.is("host") && !headers.empty() && headers.front().is("host") &&
                                   grammar::lower_case(header.value) == grammar::lower_case(headers.front().value);
    if (header.is("cookie") && cookie) {
      headers[*cookie].value.append("; ").append(header.value);
    } else if (!repeats_authority) {
      if (header.is("cookie")) cookie = headers.size();
      headers.push_back(std::move(header));
    }
  }
  head.headers = std::move(headers);
  const Framing framing = framing_of(head);
  if (framing.length) return framing;
  if (has_body) return {.chunked = true};
  // Some HTTP/1 servers answer 411 to these methods unless they have a length.
  return head.method == "POST" || head.method == "PUT" || head.method == "PATCH" ? Framing{.length = 0} : Framing{};
} catch (const BadValue& problem) {
  throw bad_request(problem);
}

void Response::require_fit_for(const Request& request) const {
  if (head.status < 100 || (head.status == 101 && (!request.is_upgrade || !head.find("upgrade")))) {
    throw Failure(Status::bad_gateway, fmt::format("bad response from the upstream: status {}", head.status));
  }
}

std::vector<Header> Response::http2_fields() && {
  remove_hop_by_hop(head.headers);
  head.headers.insert(head.headers.begin(), {":status", std::to_string(head.status)});
  if (head.status >= 200 && head.status != 204) add_framing({.length = framing.length}, head.headers);
  return std::move(head.headers);
}

Reply Reply::from(Response response, const Request& request) {
  auto& [head, framing] = response;
  const std::string protocol = head.status == 101 ? *head.find("upgrade") : "";
  const bool is_final = head.status >= 200;
  const bool may_have_length = is_final && head.status != 204;
  Reply reply;
  if (may_have_length && head.status != 304 && request.method != "HEAD" && !framing.length) {
    // Chunks let the client tell a whole body from one that was cut short.
    framing.chunked = !request.is_http_1_0;
    reply.ends_by_closing = request.is_http_1_0;
    reply.chunked = framing.chunked;
  } else {
    framing.chunked = false;
  }
  reply.keeps_alive = request.keeps_alive && !reply.ends_by_closing;

  remove_hop_by_hop(head.headers);
  if (may_have_length) add_framing(framing, head.headers);
  if (head.status == 101) add_upgrade(protocol, head.headers);
  if (is_final && (!reply.keeps_alive || request.is_http_1_0)) {
    head.headers.push_back({"Connection", reply.keeps_alive ? "keep-alive" : "close"});
  }
  reply.text = text_of({"HTTP/1.1", std::to_string(head.status), head.reason}, head.headers);
  return reply;
}

}  // namespace postern::gateway
