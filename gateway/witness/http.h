// One small HTTP/1.1 exchange on a connection of its own. Everything blocks, up to a deadline, and throws
// std::runtime_error with the cause.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "policy/net/url.h"
#include "sandbox/os/fd.h"

namespace postern::gateway {

using Deadline = std::chrono::steady_clock::time_point;

struct WitnessReply {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

struct WitnessCall {
  std::string method;
  std::string target;
  std::string body;
};

WitnessReply post_to_witness(const policy::Url& url, std::string_view body, Deadline deadline);
void answer_one_call(sandbox::Fd socket, const std::function<WitnessReply(const WitnessCall&)>& answer,
                     Deadline deadline);

}  // namespace postern::gateway
