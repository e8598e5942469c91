#include <gtest/gtest.h>

#include "gateway/proxy/io/blocking.h"
#include "gateway/witness/http.h"

namespace postern::gateway {
namespace {

TEST(Witness, MayBeNearByButNeverAtALinkLocalAddress) {
  for (const char* text : {"127.0.0.1", "10.1.2.3", "8.8.8.8", "::1"}) {
    EXPECT_TRUE(may_dial(policy::IpAddress::parse(text).value())) << text;
  }
  for (const char* text : {"169.254.169.254", "fe80::1", "224.0.0.1"}) {
    EXPECT_FALSE(may_dial(policy::IpAddress::parse(text).value())) << text;
  }
}

}  // namespace
}  // namespace postern::gateway
