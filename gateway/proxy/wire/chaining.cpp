#include "gateway/proxy/wire/chaining.h"

#include <array>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "gateway/proxy/wire/byte_reader.h"
#include "gateway/proxy/wire/socks.h"
#include "policy/net/url.h"

namespace postern::gateway {
namespace {

constexpr int first_error = 400;
constexpr int login_required = 407;

using socks::connect_command, socks::domain_name, socks::ipv4_address, socks::ipv6_address, socks::no_authentication;

constexpr char by_password = 2;
constexpr char login_version = 1;

constexpr auto socks_causes = std::to_array<std::string_view>(
    {"", "it failed", "its rules forbid that", "the network is unreachable", "the host is unreachable",
     "the connection was refused", "it timed out", "it has no CONNECT", "it does not take that kind of address"});

Failure failure_of(const NextProxy& proxy, std::string_view deed) {
  return {Status::bad_gateway, fmt::format("{} {}", proxy.name(), deed)};
}

Failure login_failure(const NextProxy& proxy) {
  if (proxy.login) return failure_of(proxy, "does not accept the login in $" + proxy.url.login_variable);
  return failure_of(proxy, "wants a login; put `$VARIABLE@` before its host in the policy");
}

std::string token_of(const Login& login) { return audit::to_base64(login.user + ":" + login.password); }

std::string login_header(const NextProxy& proxy) {
  return proxy.login ? fmt::format("Proxy-Authorization: Basic {}\r\n", token_of(*proxy.login)) : "";
}

std::string counted(const std::string& text) { return static_cast<char>(text.size()) + text; }

std::string socks_address(const policy::Host& host) {
  const std::optional<policy::IpAddress>& address = host.address();
  if (!address) return domain_name + counted(host.text());
  const std::string bytes(address->bytes.begin(), address->bytes.end());
  return address->is_v4() ? ipv4_address + bytes.substr(bytes.size() - 4) : ipv6_address + bytes;
}

}  // namespace

TunnelHandshake::TunnelHandshake(NextProxy proxy, policy::Endpoint target)
    : proxy_(std::move(proxy)), target_(std::move(target)) {}

std::string TunnelHandshake::advance(std::string_view& input) {
  if (step_ == Step::start) return begin();
  if (step_ == Step::socks_method) return after_method(input);
  if (step_ == Step::socks_login) return after_login(input);
  if (step_ == Step::http_reply) read_http_reply(input);
  if (step_ == Step::socks_reply) read_socks_reply(input);
  return {};
}

std::string TunnelHandshake::begin() {
  if (proxy_.url.protocol == policy::ProxyUrl::Protocol::http) {
    step_ = Step::http_reply;
    return fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", target_.text(), login_header(proxy_));
  }
  step_ = Step::socks_method;
  if (proxy_.login) return {socks::version, 2, no_authentication, by_password};
  return {socks::version, 1, no_authentication};
}

void TunnelHandshake::read_http_reply(std::string_view& input) {
  if (!reply_) reply_.emplace(MessageReader::Kind::response_to_head);
  try {
    if (!reply_->read_final_head(input)) return;
  } catch (const Failure&) {
    throw failure_of(proxy_, "does not answer in HTTP");
  }
  const int status = reply_->head().status;
  if (status == login_required) throw login_failure(proxy_);
  if (status >= 300) throw failure_of(proxy_, fmt::format("answered {} to CONNECT {}", status, target_.text()));
  step_ = Step::done;
}

std::string TunnelHandshake::after_method(std::string_view& input) {
  if (input.size() < 2) return {};
  if (input[0] != socks::version) throw failure_of(proxy_, "does not answer in SOCKS5");
  const char method = input[1];
  input.remove_prefix(2);
  if (method == no_authentication) return socks_request();
  if (method != by_password || !proxy_.login) throw login_failure(proxy_);
  step_ = Step::socks_login;
  return login_version + counted(proxy_.login->user) + counted(proxy_.login->password);
}

std::string TunnelHandshake::after_login(std::string_view& input) {
  if (input.size() < 2) return {};
  if (input[1] != 0) throw login_failure(proxy_);
  input.remove_prefix(2);
  return socks_request();
}

std::string TunnelHandshake::socks_request() {
  step_ = Step::socks_reply;
  return std::string{socks::version, connect_command, 0} + socks_address(target_.host) +
         std::string{static_cast<char>(target_.port >> 8U), static_cast<char>(target_.port)};
}

void TunnelHandshake::read_socks_reply(std::string_view& input) {
  ByteReader reader(input);
  const bool has_version = reader.number(1) == socks::version;
  const std::size_t code = reader.number(1);
  if (reader.ran_out()) return;
  if (!has_version) throw failure_of(proxy_, "does not answer in SOCKS5");
  if (code != 0) {
    throw failure_of(proxy_, fmt::format("did not connect to {}: {}", target_.text(),
                                         socks_causes.at(code < socks_causes.size() ? code : 1)));
  }
  reader.take(1);
  const std::size_t type = reader.number(1);
  if (reader.ran_out()) return;
  if (type == domain_name) {
    reader.counted(1);
  } else if (type == ipv4_address || type == ipv6_address) {
    reader.take(type == ipv4_address ? 4 : 16);
  } else {
    throw failure_of(proxy_, "does not answer in SOCKS5");
  }
  reader.take(2);
  if (reader.ran_out()) return;
  input = reader.rest();
  step_ = Step::done;
}

std::string forwarded_head(std::string_view head, const policy::Endpoint& target, const NextProxy& proxy) {
  const std::size_t path = head.find(' ') + 1;
  const std::size_t headers = head.find('\n') + 1;
  const std::string_view method = head.substr(0, path - 1);
  if (proxy.login && (method == "TRACE" || method == "TRACK")) {
    throw Failure(Status::bad_gateway, fmt::format("{} would echo its login to a {}", proxy.name(), method));
  }
  return fmt::format("{} http://{}{}{}{}", method, policy::Url{policy::Scheme::http, target}.authority(),
                     head.substr(path, headers - path), login_header(proxy), head.substr(headers));
}

ForwardedBody screen_forwarded_reply(Head& head, const NextProxy& proxy) {
  if (head.status == login_required) throw login_failure(proxy);
  if (!proxy.login) return ForwardedBody::passed;
  const std::string token = token_of(*proxy.login);
  const std::string plain = proxy.login->user + ":" + proxy.login->password;
  const auto has_login = [&](const std::string& text) {
    return text.find(token) != std::string::npos || text.find(plain) != std::string::npos;
  };
  std::erase_if(head.headers, [&](const Header& header) { return has_login(header.value); });
  if (has_login(head.reason)) head.reason.clear();
  if (head.status < first_error) return ForwardedBody::passed;
  std::erase_if(head.headers, [](const Header& header) { return header.is("content-encoding"); });
  return ForwardedBody::withheld;
}

}  // namespace postern::gateway
