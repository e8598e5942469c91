// Decides when the log's writer keeps its batch open between groups of records. That makes a group durable with one
// wait for the disk in place of two, and keeps every other user of the log waiting.
#pragma once

#include <algorithm>
#include <chrono>

namespace postern::gateway {

class Pace {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // An open batch is committed when nothing has come for this long.
  static constexpr std::chrono::milliseconds longest_pause{3};
  static constexpr std::chrono::milliseconds longest_turn{20};
  static constexpr int groups_until_busy = 16;
  // Runs that share a log take turns after every group, for this long since they last met.
  static constexpr std::chrono::seconds courtesy{1};

  void begin_batch(Time now, bool follows_another_writer) {
    turn_end_ = now + longest_turn;
    if (follows_another_writer) shared_until_ = now + courtesy;
  }

  // One pause in a long rush does not start the count anew.
  void begin_group(Time now, bool is_awaited) {
    is_prompt_ = is_awaited && now < last_group_end_ + longest_pause;
    rush_ = is_prompt_ ? std::min(rush_ + 1, 4 * groups_until_busy) : rush_ / 2;
  }

  bool keeps_open(Time now) const {
    return is_prompt_ && rush_ >= groups_until_busy && now < turn_end_ && now >= shared_until_;
  }

  void end_group(Time now) { last_group_end_ = now; }

 private:
  Time turn_end_;
  Time shared_until_;
  Time last_group_end_;
  int rush_ = 0;
  bool is_prompt_ = false;
};

}  // namespace postern::gateway
