#include "gateway/proxy/wire/message_reader.h"

// Beast 1.81 asserts that five bytes have come when it resumes in a last chunk. A peer can send four, and the code
// after the assertion is right for that too.
#define BOOST_DISABLE_ASSERTS

#include <algorithm>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <fmt/core.h>

#include "gateway/proxy/wire/failure.h"
#include "grammar/text/diagnostic.h"

namespace postern::gateway {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr std::size_t usual_header_count = 12;
constexpr std::size_t bare_status_size = std::string_view("HTTP/1.1 200").size();

}  // namespace

std::string usual_reason(int status) {
  const http::status known = http::int_to_status(status);
  return known == http::status::unknown ? "" : std::string(http::obsolete_reason(known));
}

// Hides which of Beast's two parser types is at work.
class MessageReader::Parser {
 public:
  virtual ~Parser() = default;
  virtual std::size_t parse(std::string_view input, error_code& error) = 0;
  virtual void parse_end(error_code& error) = 0;
  virtual bool done() const = 0;

  Head head;
  std::string* body = nullptr;  // Null while the head is read.
  std::vector<Header> trailers;
};

template <bool IsRequest>
class MessageReader::BeastParser final : public Parser, private http::basic_parser<IsRequest> {
 public:
  explicit BeastParser(bool skips_body) {
    this->header_limit(max_head_size + 1);
    this->body_limit(boost::none);
    this->skip(skips_body);
    head.headers.reserve(usual_header_count);
  }

  std::size_t parse(std::string_view input, error_code& error) override {
    return this->put(boost::asio::const_buffer(input.data(), input.size()), error);
  }
  void parse_end(error_code& error) override { this->put_eof(error); }
  bool done() const override { return this->is_done(); }

 private:
  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version, error_code& /*error*/) override {
    head.method = method;
    head.target = target;
    head.is_http_1_0 = version == 10;
  }
  void on_response_impl(int status, Text reason, int version, error_code& /*error*/) override {
    head.status = status;
    head.reason = reason;
    head.is_http_1_0 = version == 10;
  }
  void on_field_impl(http::field /*field*/, Text name, Text value, error_code& /*error*/) override {
    (body ? trailers : head.headers).push_back({name, value});
  }
  std::size_t on_body_impl(Text piece, error_code& /*error*/) override {
    body->append(piece.data(), piece.size());
    return piece.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text piece, error_code& error) override {
    return on_body_impl(piece, error);
  }
  void on_finish_impl(error_code& /*error*/) override {}
  void on_header_impl(error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, error_code& /*error*/) override {}
};

MessageReader::MessageReader(Kind kind) : kind_(kind) { restart(); }

void MessageReader::restart() {
  searched_ = 0;
  has_first_line_ = false;
  if (kind_ == Kind::request) {
    parser_ = std::make_unique<BeastParser<true>>(false);
  } else {
    parser_ = std::make_unique<BeastParser<false>>(kind_ == Kind::response_to_head);
  }
}

MessageReader::~MessageReader() = default;

Head& MessageReader::head() { return parser_->head; }
const Framing& MessageReader::framing() const { return framing_; }
std::vector<Header>& MessageReader::trailers() { return parser_->trailers; }
bool MessageReader::done() const { return parser_->done(); }

void MessageReader::fail(const std::string& problem) const {
  if (kind_ == Kind::request) throw Failure(Status::bad_request, "bad request: " + problem);
  throw Failure(Status::bad_gateway, "bad response from the upstream: " + problem);
}

// Another protocol, such as TLS or ssh, may never send the empty line that ends a head.
void MessageReader::check_first_line(std::string_view input) {
  if (input.empty() || input == "\r") return;
  const std::size_t end = input.find_first_of("\r\n", searched_);
  const std::string_view line = input.substr(0, end);
  has_first_line_ = end != std::string_view::npos;
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t'; };
  constexpr std::string_view name = "HTTP/";
  const bool has_name = kind_ == Kind::request ? !has_first_line_ || line.find(name) != std::string_view::npos
                                               : name.starts_with(line.substr(0, name.size()));
  if (input[0] <= ' ' || input[0] > '~' || !has_name || std::ranges::any_of(line.substr(searched_), is_control)) {
    fail("this is not HTTP");
  }
}

// Beast gets a head only when it is whole, so its reading cannot depend on how the bytes were cut into segments.
bool MessageReader::has_whole_head(std::string_view input) {
  input = input.substr(0, max_head_size);
  if (!has_first_line_) check_first_line(input);
  for (std::size_t end = input.find('\n', searched_); end != std::string_view::npos; end = input.find('\n', end + 1)) {
    if (input[end - 1] != '\r') fail("a line ends without CR");
    if (input.substr(0, end).ends_with("\n\r")) return true;
  }
  searched_ = input == "\r" ? 0 : input.size();
  if (input.size() < max_head_size) return false;
  const std::string problem = fmt::format("the head is over {} KiB", max_head_size / 1024);
  if (kind_ == Kind::request) throw Failure(Status::head_too_large, problem);
  fail(problem);
}

bool MessageReader::read_head(std::string_view& input) {
  // Some clients send an empty line after a body.
  while (searched_ == 0 && input.starts_with("\r\n")) input.remove_prefix(2);
  if (!has_whole_head(input)) return false;

  error_code error;
  if (kind_ != Kind::request && input.find('\r') == bare_status_size) {
    // Servers do leave out the space before an empty reason phrase, and Beast insists on it.
    const std::string mended = std::string(input).insert(bare_status_size, " ");
    input.remove_prefix(std::max<std::size_t>(parser_->parse(mended, error), 1) - 1);
  } else {
    input.remove_prefix(parser_->parse(input, error));
  }
  if (error) fail(error.message());
  try {
    framing_ = framing_of(head());
  } catch (const grammar::BadValue& problem) {
    fail(problem.what());
  }
  return true;
}

bool MessageReader::read_final_head(std::string_view& input) {
  for (; read_head(input); restart()) {
    if (kind_ == Kind::request || head().status >= 200) return true;
  }
  return false;
}

void MessageReader::read_body(std::string_view& input, std::string& out) {
  parser_->body = &out;
  while (!input.empty() && !done()) {
    error_code error;
    const std::string_view window = input.substr(0, max_head_size);
    input.remove_prefix(parser_->parse(window, error));
    if (error == http::error::need_more) {
      if (window.size() == max_head_size) fail("a chunk's size line or the trailers are too long");
      return;
    }
    if (error) fail(error.message());
  }
}

void MessageReader::read_end() {
  error_code error;
  parser_->parse_end(error);
  if (error) fail("the connection closed before the end of the body");
}

}  // namespace postern::gateway
