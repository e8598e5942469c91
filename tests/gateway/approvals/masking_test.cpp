#include "gateway/approvals/view/masking.h"

#include <gmock/gmock.h>

namespace postern::gateway {
namespace {

std::string body(std::string_view text, std::string_view type = "") { return readable_body(text, text.size(), type); }

TEST(Masking, HidesSecretsAndNothingBesideThem) {
  EXPECT_EQ(body(R"({"clientSecret" : "a\"b", "author": "ann", "n": 1})"),
            R"({"clientSecret" : "<masked, 4 bytes>", "author": "ann", "n": 1})");
  EXPECT_EQ(body("use ghp_0123456789abcdefghij, ok"), "use <masked, 24 bytes>, ok");
  EXPECT_EQ(body(R"(["password=", 6000, "x"])"), R"(["password=", 6000, "x"])");
  EXPECT_EQ(with_secrets_masked("token=$(./x) token=y|./z"), "token=$(./x) token=<masked, 1 bytes>|./z");
  EXPECT_EQ(body(R"({"token": {"amount": 6000}})"), R"({"token": {"amount": 6000}})");
  EXPECT_EQ(body("card%5Bnumber%5D=4242&note=a%0Aamount%3D1&amount=9", "application/x-www-form-urlencoded"),
            "card[number]=<masked, 4 bytes>\nnote=a\\namount=1\namount=9\n");
}

TEST(Masking, HidesNothingThatAShellWouldRun) {
  const std::string text = R"x(ls "token": "$(touch a)")x";
  EXPECT_EQ(with_secrets_masked(text, Masked::command), text);
  EXPECT_EQ(with_secrets_masked(text), R"(ls "token": "<masked, 10 bytes>")");
  EXPECT_EQ(with_secrets_masked(R"(ls "token": "a")", Masked::command), R"(ls "token": "<masked, 1 bytes>")");
}

TEST(Masking, SaysWhatIsNotShown) {
  EXPECT_THAT(body(std::string(max_shown_body + 7, 'x')),
              testing::EndsWith("x\n<and 7 more bytes, which are not shown>"));
  EXPECT_EQ(body("\x1f\x8b\x08\x01"), "<4 bytes that are not text>");
  EXPECT_EQ(body("amount 9 \xff"), "amount 9 \xff");
}

}  // namespace
}  // namespace postern::gateway
