#include "gateway/hub/server/http/conversation.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "gateway/hub/server/http/headers.h"
#include "gateway/hub/server/log.h"
#include "gateway/proxy/wire/failure.h"

namespace postern::gateway::hub {
namespace {

using Need = Conversation::Need;

// Closing with unread input would reset the connection, and the client might lose the refusal.
constexpr std::chrono::seconds discarding_time{2};
// What is no larger gets through a replica whose buffers are full, such as a gate's check for rules.
constexpr std::size_t small_message = 4096;
constexpr const char* too_busy = "the hub is too busy; try again";

Need need_of(const Progress& blocked) {
  return blocked.next == Progress::Next::await_readable ? Need::readable : Need::writable;
}

void require_within_limit(std::uint64_t size, const Route& route) {
  if (size > route.max_body) throw HttpError(413, fmt::format("the body is over {} bytes", route.max_body));
}

std::vector<Header> headers_of(Response& response, bool is_secure) {
  std::vector<Header> headers = std::move(response.headers);
  const auto add_unless_set = [&](std::string_view name, std::string_view value) {
    if (std::ranges::any_of(headers, [&](const Header& header) { return header.is(name); })) return;
    headers.push_back({std::string(name), std::string(value)});
  };
  if (!response.content_type.empty()) add_unless_set("content-type", response.content_type);
  add_unless_set("cache-control", "no-store");
  add_unless_set("content-security-policy", "default-src 'none'; frame-ancestors 'none'");
  add_unless_set("referrer-policy", "no-referrer");
  add_unless_set("x-content-type-options", "nosniff");
  if (is_secure) add_unless_set("strict-transport-security", "max-age=31536000");
  for (const Header& header : headers) {
    if (header.value.find_first_of("\r\n") != std::string::npos) throw std::logic_error("a header has a line break");
  }
  return headers;
}

}  // namespace

Conversation::Conversation(Site& site, sandbox::Fd socket, const policy::IpAddress& peer)
    : site_(site), channel_(std::move(socket), site.tls), peer_(peer) {
  begin_request();
}

Conversation::~Conversation() { site_.buffered -= accounted_; }

void Conversation::enter(Stage stage) {
  stage_ = stage;
  deadline_ = Clock::now() + (stage == Stage::discarding ? discarding_time : patience);
}

void Conversation::begin_request() {
  reader_.emplace(MessageReader::Kind::request);
  keeps_alive_ = false;
  enter(Stage::head);
}

void Conversation::account() {
  std::size_t held = unread_.size() + output_.size() + request_.body.size() + request_.head.target.size();
  for (const Header& header : request_.head.headers) held += sizeof header + header.name.size() + header.value.size();
  site_.buffered += held - std::exchange(accounted_, held);
}

Need Conversation::advance() try {
  while (true) {
    if (const std::optional<Need> need = step()) return *need;
  }
} catch (const std::exception&) {
  return Need::nothing;
}

std::optional<Need> Conversation::step() {
  if (sent_ < output_.size()) return send();
  switch (stage_) {
    case Stage::handler: return Need::worker;
    case Stage::response: return after_response();
    case Stage::ended: return Need::nothing;
    default: return receive();
  }
}

std::optional<Need> Conversation::send() {
  const Progress progress = channel_.write(std::string_view(output_).substr(sent_));
  if (progress.next != Progress::Next::go_on) return need_of(progress);
  sent_ += progress.bytes;
  deadline_ = Clock::now() + patience;
  if (sent_ == output_.size()) {
    std::string().swap(output_);
    sent_ = 0;
    account();
  }
  return std::nullopt;
}

std::optional<Need> Conversation::receive() {
  std::array<char, 65536> piece;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const Progress progress = channel_.read(piece);
  if (progress.next != Progress::Next::go_on) return need_of(progress);
  // Each return to the loop lets the other connections have their turn.
  if (stage_ == Stage::discarding) return Need::readable;
  unread_.append(piece.data(), progress.bytes);
  parse();
  return Clock::now() < deadline_ ? std::nullopt : std::optional(Need::nothing);
}

std::optional<Need> Conversation::after_response() {
  if (next_piece_) return Need::worker;
  if (keeps_alive_) {
    begin_request();
    parse();
  } else {
    channel_.end_writing();
    enter(Stage::discarding);
  }
  return std::nullopt;
}

void Conversation::parse() try {
  std::string_view input = unread_;
  if (stage_ == Stage::head && reader_->read_head(input)) accept_head();
  if (stage_ == Stage::body) {
    reader_->read_body(input, request_.body);
    require_within_limit(request_.body.size(), *route_);
  }
  unread_ = std::string(input);
  unread_.shrink_to_fit();
  account();
  if (site_.buffered > max_buffered && accounted_ > small_message) throw HttpError(503, too_busy);
  if (stage_ == Stage::body && reader_->done()) {
    keeps_alive_ = request_.head.keeps_alive();
    enter(Stage::handler);
  }
} catch (const Failure& failure) {
  respond(error_response(static_cast<int>(failure.status()), failure.what()));
} catch (const HttpError& error) {
  respond(error_response(error.status(), error.what()));
}

void Conversation::accept_head() {
  request_.head = std::move(reader_->head());
  route_ = &site_.router.match(request_);
  request_.peer = client_address();
  require_within_limit(reader_->framing().length.value_or(0), *route_);
  if (request_.head.lists("expect", "100-continue")) output_ += "HTTP/1.1 100 Continue\r\n\r\n";
  enter(Stage::body);
}

std::string Conversation::client_address() const {
  if (!site_.proxies.empty() && !site_.tls && !is_among(site_.proxies, peer_) && route_->path != "/healthz" &&
      route_->path != "/metrics") {
    throw HttpError(403, "this hub is reached only through " + site_.hub.url);
  }
  return client_behind(site_.proxies, peer_, request_.head).text();
}

void Conversation::respond(Response response) {
  // Many slow gates may want a large rule set at once. A GET has changed nothing, so it can be asked for again.
  const std::size_t size = response.body.size();
  if (request_.head.method == "GET" && size > small_message && site_.buffered + size > max_buffered) {
    response = error_response(503, too_busy);
  }
  ++*site_.responses.at(response.status / 100 - 1);
  std::vector<Header> headers = headers_of(response, site_.hub.url.starts_with("https:"));
  if (!keeps_alive_) headers.push_back({"connection", "close"});
  const bool may_have_body = response.status != 204 && response.status != 304;
  if (may_have_body) {
    add_framing(response.next_piece ? Framing{.chunked = true} : Framing{.length = response.body.size()}, headers);
  }
  output_ += fmt::format("HTTP/1.1 {} {}\r\n", response.status, usual_reason(response.status));
  append_headers(headers, output_);
  if (may_have_body && request_.head.method != "HEAD") {
    next_piece_ = std::move(response.next_piece);
    next_piece_ ? append_chunk(response.body, output_) : static_cast<void>(output_ += response.body);
  }
  std::exchange(request_, {});
  if (!keeps_alive_) std::string().swap(unread_);
  account();
  enter(Stage::response);
}

void Conversation::work() try {
  if (stage_ == Stage::handler) return respond(site_.router.answer(*route_, request_, site_.hub));
  const std::string piece = next_piece_();
  append_chunk(piece, output_);
  if (piece.empty()) {
    append_last_chunk({}, output_);
    next_piece_ = nullptr;
  }
  account();
  enter(Stage::response);
} catch (const std::exception& error) {
  // Without its last chunk, the client cannot take what it has for the whole.
  log_problem(fmt::format("{} {}: {}", route_->method, route_->path, error.what()));
  enter(Stage::ended);
}

}  // namespace postern::gateway::hub
