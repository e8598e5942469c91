// Reads one HTTP/1 message from bytes as they come, with Beast's parser. Only what it has understood is passed on:
// chunk extensions are dropped, and trailers are kept apart from the head.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "gateway/proxy/wire/head.h"

namespace postern::gateway {

// Also the limit for a chunk's size line and for the trailers.
inline constexpr std::size_t max_head_size = std::size_t{64} * 1024;

inline constexpr std::size_t max_interim_responses = 32;

// The reason phrase that usually goes with a status.
std::string usual_reason(int status);

// The methods take what they use off the front of `input`; the rest must be given again, with more after it.
// They throw a Failure: 400 or 431 for a request, 502 for a response.
class MessageReader {
 public:
  enum class Kind { request, response, response_to_head };

  explicit MessageReader(Kind kind);
  ~MessageReader();
  MessageReader(const MessageReader&) = delete;
  MessageReader& operator=(const MessageReader&) = delete;

  // Returns whether the head is whole.
  bool read_head(std::string_view& input);
  // The same, passing over interim responses.
  bool read_final_head(std::string_view& input);
  Head& head();
  const Framing& framing() const;

  // Appends what there is of the body to `out`.
  void read_body(std::string_view& input, std::string& out);
  // The peer has closed. That ends a response without a length, and cuts any other message short.
  void read_end();
  bool done() const;
  std::vector<Header>& trailers();

 private:
  class Parser;
  template <bool IsRequest>
  class BeastParser;

  void restart();
  [[noreturn]] void fail(const std::string& problem) const;
  void check_first_line(std::string_view input);
  bool has_whole_head(std::string_view input);

  Kind kind_;
  std::unique_ptr<Parser> parser_;
  std::size_t searched_ = 0;
  bool has_first_line_ = false;
  Framing framing_;
};

}  // namespace postern::gateway
