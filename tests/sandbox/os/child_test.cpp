#include "sandbox/os/child.h"

#include <array>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "sandbox/os/io.h"

namespace postern::sandbox {
namespace {

TEST(Child, TakesTheProcessesThatItHasMadeWithIt) {
  std::array<int, 2> ends{};
  checked(::pipe(ends.data()), "pipe");
  const Fd reader(ends[0]);
  char byte = 0;
  {
    const Fd writer(ends[1]);
    const Child child({"/bin/bash", "-c", fmt::format("(echo >&{}; exec /bin/sleep 200) & wait", writer.get())},
                      {writer.get()});
    ASSERT_EQ(::read(reader.get(), &byte, 1), 1);
  }
  ASSERT_TRUE(becomes_readable(reader.get(), std::chrono::seconds(100)));
  EXPECT_EQ(::read(reader.get(), &byte, 1), 0);
}

}  // namespace
}  // namespace postern::sandbox
