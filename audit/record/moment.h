// A time as records hold it.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace postern::audit {

// The clock's own nanoseconds end in 2262, and a stored time may not.
using Moment = std::chrono::sys_time<std::chrono::milliseconds>;

Moment moment_now();

// As in 2027-03-31T09:30:00.250Z. No other form is read.
std::string record_time(Moment time);
std::optional<Moment> read_record_time(std::string_view text);

}  // namespace postern::audit
