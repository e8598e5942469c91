#include "gateway/evidence/pace.h"

#include <gtest/gtest.h>

namespace postern::gateway {
namespace {

using namespace std::chrono_literals;

class Pacing : public ::testing::Test {
 protected:
  // Of `count` groups that come `gap` apart, how many leave the batch open.
  int kept_open(int count, std::chrono::microseconds gap, bool is_shared = false, bool is_awaited = true) {
    int kept = 0;
    for (int group = 0; group < count; ++group) {
      now_ += gap;
      pace_.begin_group(now_, is_awaited);
      if (!is_open_) pace_.begin_batch(now_, is_shared);
      is_open_ = pace_.keeps_open(now_);
      pace_.end_group(now_);
      kept += is_open_ ? 1 : 0;
    }
    return kept;
  }

 private:
  Pace pace_;
  Pace::Time now_{1h};
  bool is_open_ = false;
};

TEST_F(Pacing, OnlyARushOfAwaitedGroupsKeepsABatchOpen) {
  EXPECT_EQ(kept_open(100, 4ms), 0);
  EXPECT_EQ(kept_open(100, 1ms, false, false), 0);
  EXPECT_EQ(kept_open(Pace::groups_until_busy, 1ms), 1);
  EXPECT_EQ(kept_open(1, 1ms, false, false), 0);
}

TEST_F(Pacing, ATurnEndsHoweverBusyTheWriterIs) {
  kept_open(100, 1ms);
  EXPECT_EQ(kept_open(210, 1ms), 200);
}

TEST_F(Pacing, ASharedLogIsGivenUpAfterEachGroup) {
  EXPECT_EQ(kept_open(100, 1ms, true), 0);
  EXPECT_EQ(kept_open(999, 1ms), 0);
  EXPECT_EQ(kept_open(5, 1ms), 5);
}

}  // namespace
}  // namespace postern::gateway
