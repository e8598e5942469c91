// Coroutines on the proxy's one thread.
//
// gcc 12 destroys some temporaries twice if they stand in a co_await expression: lambdas that capture by value,
// aggregates, and anything in `?:`. So every argument that has a destructor is named first.
#pragma once

// Asio would keep two frames for reuse, and take the rest from aligned_alloc, which is far slower than malloc.
#define BOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING

#include <chrono>
#include <exception>
#include <functional>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "gateway/proxy/wire/failure.h"

namespace postern::gateway {

// Asio's default executor hides its type, at a cost to every operation.
using Executor = boost::asio::io_context::executor_type;
using Clock = std::chrono::steady_clock;

template <typename Result = void>
using Task = boost::asio::awaitable<Result, Executor>;
inline constexpr boost::asio::use_awaitable_t<Executor> as_task;

// Starts a task that nobody awaits. `done` gets what it threw, if anything.
void spawn(const Executor& executor, Task<> task, std::function<void(std::exception_ptr)> done);
// From any thread.
void run_soon(const Executor& executor, std::function<void()> work);
// Lets everything else that is ready run first.
Task<> yield(const Executor& executor);

// Runs both tasks to their ends. If one fails, `interrupt` must make the other end, and the first failure is thrown.
Task<> together(Executor executor, Task<> first, Task<> second, const std::function<void(const Failure&)>& interrupt);

// Something that happens, and that one task waits for.
class Event {
 public:
  explicit Event(const Executor& executor) : timer_(executor) {}

  void set();
  void reset() { happened_ = false; }
  // Returns whether it happened in time.
  Task<bool> wait(Clock::time_point deadline = Clock::time_point::max());

 private:
  boost::asio::basic_waitable_timer<Clock, boost::asio::wait_traits<Clock>, Executor> timer_;
  bool happened_ = false;
};

}  // namespace postern::gateway
