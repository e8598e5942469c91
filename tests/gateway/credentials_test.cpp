#include <algorithm>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "audit/encoding/encoding.h"
#include "gateway/credentials/echo.h"
#include "gateway/credentials/only.h"
#include "grammar/text/diagnostic.h"

namespace postern::gateway {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

constexpr const char* json = "application/json";
constexpr const char* form = "application/x-www-form-urlencoded";

std::string swapped_plainly(std::string_view text, const Swaps& swaps) {
  std::string out;
  while (!text.empty()) {
    const Swap* best = nullptr;
    for (const Swap& swap : swaps) {
      if (text.starts_with(swap.from) && (best == nullptr || swap.from.size() > best->from.size())) best = &swap;
    }
    out += best != nullptr ? std::string_view(best->to) : text.substr(0, 1);
    text.remove_prefix(best != nullptr ? best->from.size() : 1);
  }
  return out;
}

TEST(CredentialSwap, AgreesWithThePlainWayHoweverTheTextIsCut) {
  std::mt19937 random(1);
  const auto word = [&](std::size_t least, std::size_t most) {
    std::string text(least + random() % (most - least + 1), 'a');
    std::ranges::generate(text, [&] { return "ab"[random() % 2]; });
    return text;
  };
  for (int round = 0; round < 3000; ++round) {
    Swaps swaps(1 + random() % 3);
    std::ranges::generate(swaps, [&] { return Swap{word(1, 5), fmt::format("<{}>", word(0, 3))}; });
    SwapStream stream(swaps);
    std::string text;
    std::string out;
    for (int count = 0; count < 8; ++count) {
      const std::string piece = word(0, 6);
      text += piece;
      stream.feed(piece, out);
    }
    stream.finish(out);
    ASSERT_EQ(out, swapped_plainly(text, swaps)) << text;
    ASSERT_EQ(out, swapped(text, swaps)) << text;
  }
}

TEST(CredentialSecret, APlaceholderHasTheValuesFormAndIsNewEachTime) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"ghp_" + std::string(36, 'q'), "ghp_[0-9A-Za-z]{36}"},
      {"sk-ant-api03-" + std::string(20, 'q') + "_-", "sk-ant-api03-[0-9A-Za-z]{22}"},
      {"123e4567-e89b-12d3-a456-426614174000", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"},
      {"AKIAQQQQQQQQQQQQQQQQ", "AKIA[0-9A-Z]{16}"},
      {"eyJhead.payload.signature", "eyJ[0-9A-Za-z]{4}\\.[0-9A-Za-z]{7}\\.[0-9A-Za-z]{9}"},
      {"robot:pass word/$", "[0-9A-Za-z]{5}:[0-9A-Za-z]{11}"},
      {"ghp_tiny", "[0-9A-Za-z]{8}"}};
  for (const auto& [value, shape] : cases) {
    const std::string placeholder = Secret::make("T", value).placeholder;
    EXPECT_THAT(placeholder, MatchesRegex(shape));
    EXPECT_NE(placeholder, Secret::make("T", value).placeholder);
  }
}

TEST(CredentialSecret, AValueThatCannotGoInAHeaderIsRefusedUnquoted) {
  for (const std::string& value : {"hunter2"s, "hunter22\r"s, "hunter22\nX: y"s, " hunter22"s, "\xEF\xBB\xBFhunter22"s,
                                   "hunter" + std::string(9000, '2')}) {
    EXPECT_THAT([&] { Secret::make("T", value); }, testing::ThrowsMessage<grammar::BadValue>(testing::AllOf(
                                                       HasSubstr("credential T"), Not(HasSubstr("hunter")))));
  }
}

TEST(CredentialSecret, EachSpellingOfAValueIsSwappedBack) {
  const Secret secret = Secret::make("T", "robot:se/cr+et\"word");
  for (const char* echo :
       {"robot:se/cr+et\"word", "robot:se\\/cr+et\\\"word", "robot%3Ase%2Fcr%2Bet%22word", "se/cr+et\"word"}) {
    EXPECT_THAT(swapped(echo, secret.echoes), testing::EndsWith(secret.placeholder.substr(6)));
  }
  for (const std::string before : {"", "a", "ab"}) {
    const auto decoded = audit::from_base64(swapped(audit::to_base64(before + secret.value + "end"), secret.echoes));
    EXPECT_THAT(decoded.value(), HasSubstr(secret.placeholder.substr(1, secret.placeholder.size() - 2)));
  }
}

// In the texts of these tests, `@` stands for the placeholder.
class CredentialRequest : public testing::Test {
 protected:
  std::string with_placeholder(std::string_view text) const { return swapped(text, {{"@", secret_.placeholder}}); }
  std::string shown(std::string_view text) const { return swapped(text, {{secret_.placeholder, "@"}}); }
  std::string basic(std::string_view pair) const { return "Basic " + audit::to_base64(with_placeholder(pair)); }

  Outgoing with_header(const char* name, std::string_view value) const {
    return {.method = "GET", .headers = {{name, with_placeholder(value)}}, .body = {.limit = 1000}};
  }
  Outgoing with_query(std::string_view query) const {
    return {.method = "GET", .query = with_placeholder(query), .body = {.limit = 1000}};
  }
  Outgoing with_body(const char* type, std::string_view body) {
    body_ = with_placeholder(body);
    return {.method = "POST", .body = {.bytes = body_, .type = type, .limit = 1000}};
  }

  Filled filled(const Outgoing& request) const { return fill_in(request, vault_, bindings_, true); }
  std::string header(const char* name, std::string_view value) const {
    return shown(filled(with_header(name, value)).headers[0].value);
  }
  std::string query(std::string_view text) const { return shown(filled(with_query(text)).query.value()); }
  std::string body(const char* type, std::string_view text) {
    return shown(filled(with_body(type, text)).body.value());
  }
  std::string other(const Outgoing& request) const { return find_other_credential(request, bindings_).value_or(""); }

  const Vault vault_{{Secret::make("T", "real/\"value1")}};
  const Secret& secret_ = vault_.secrets().front();
  const std::vector<std::string> fields_{"body.auth.key", "body.key", "header.x-mine", "query.key"};
  const Bindings bindings_{{{&secret_, fields_}}, "T", fields_};
  std::string body_;
};

TEST_F(CredentialRequest, AValueGoesOnlyInAuthenticationHeadersAndNamedOnes) {
  EXPECT_EQ(header("AUTHORIZATION", "Bearer @"), "Bearer real/\"value1");
  EXPECT_EQ(header("X-Mine", "@"), secret_.value);
  EXPECT_EQ(header("Authorization", basic("me:@")), "Basic " + audit::to_base64("me:" + secret_.value));
  EXPECT_EQ(header("Authorization", "Basic @"), "Basic " + secret_.value);
  EXPECT_EQ(header("Authorization", "Basic x@"), "Basic x@");
  for (const char* name : {"User-Agent", "X-Amz-Meta-Token", "Cookie"}) EXPECT_EQ(header(name, "@"), "@");
}

TEST_F(CredentialRequest, NothingIsSwappedForAnotherHostOrWithoutTls) {
  const Outgoing request = with_header("Authorization", "@");
  for (const auto& [result, kind] :
       {std::pair(fill_in(request, vault_, {}, true), CredentialUse::Kind::other_host),
        std::pair(fill_in(request, vault_, bindings_, false), CredentialUse::Kind::no_tls)}) {
    EXPECT_EQ(result.headers[0].value, secret_.placeholder);
    EXPECT_THAT(result.uses, testing::ElementsAre(CredentialUse{"T", kind}));
  }
}

TEST_F(CredentialRequest, InAQueryItMustBeANamedParametersWholeValue) {
  EXPECT_EQ(query("q=@&&key=@&"), "q=@&&key=real%2F%22value1&");
  for (const char* text : {"key=x@", "key=%4@", "key=x;q=@", "q=x;key=@", "@", "key@=1"}) EXPECT_EQ(query(text), text);
}

TEST_F(CredentialRequest, InABodyItMustBeANamedFieldsWholeValue) {
  EXPECT_EQ(body(json, R"({"note": "@", "auth": {"key":  "@"}})"),
            R"({"note": "@", "auth": {"key":  "real/\"value1"}})");
  EXPECT_EQ(body(form, "note=@&key=@"), "note=@&key=real%2F%22value1");
  const std::string part = "--X\r\nContent-Disposition: form-data; name=\"key\"\r\n\r\n";
  EXPECT_EQ(body("multipart/form-data; boundary=X", part + "@\r\n--X--\r\n"), part + secret_.value + "\r\n--X--\r\n");
  for (const char* text : {R"({"note": "x&key=@&"})", R"({"key": "x@"})", R"({"key": "@", "key": 1})", R"({"key": "@")",
                           R"({"note": {"key": "@"}})", R"({"@": 1})"}) {
    EXPECT_EQ(body(json, text), text);
  }
  EXPECT_EQ(body(form, "note=x;key=@"), "note=x;key=@");
  EXPECT_EQ(body("text/plain", "key=@"), "key=@");
}

TEST_F(CredentialRequest, OnlyFindsEveryOtherCredential) {
  for (const std::string& own : {"Bearer @"s, "@"s, "Basic @"s, basic("me:@"), basic("@:"), basic("@:x-oauth-basic")}) {
    EXPECT_EQ(other(with_header("Authorization", own)), "") << own;
  }
  for (const std::string& foreign : {"Bearer theirs"s, "Bearer theirs, @"s, basic("me:theirs"), basic("theirs:"),
                                     basic("theirs"), basic("ghp_theirs:@"), basic("@:their-password")}) {
    EXPECT_EQ(other(with_header("Authorization", foreign)), "header.authorization") << foreign;
  }
  EXPECT_EQ(other(with_header("Cookie", "a=@; session=theirs")), "header.cookie");
  EXPECT_EQ(other(with_header("X_Api_Key", "theirs")), "header.x_api_key");
  EXPECT_EQ(other(with_header("X-Mine", "theirs")), "header.x-mine");
  EXPECT_EQ(other(with_header("Idempotency-Key", "1")), "");
  EXPECT_EQ(other(with_query("key=@&pageToken=2")), "");
  EXPECT_EQ(other(with_query("key=@&key=theirs")), "query.key");
  EXPECT_EQ(other(with_query("q=1;access_token=theirs")), "query.access_token");
  EXPECT_EQ(other(with_body(json, R"({"key": "@"})")), "");
  EXPECT_EQ(other(with_body(json, R"({"key": "theirs"})")), "body.key");
  EXPECT_EQ(other(with_body(json, R"({"key": )")), "body");
}

std::string fed_bytewise(const Head& head, std::string_view bytes) {
  EchoFilter filter({{"secret", "hidden"}}, head, true);
  std::string out;
  for (const char& byte : bytes) filter.feed({&byte, 1}, out);
  filter.finish(out);
  return out;
}

TEST(CredentialEcho, FramesAreFollowed) {
  const Head grpc{.status = 200, .headers = {{"content-type", "application/grpc"}}};
  EXPECT_EQ(fed_bytewise(grpc, "\0\0\0\0\6secret\0\0\0\0\0\0\0\0\0\3sec"s), "\0\0\0\0\6hidden\0\0\0\0\0\0\0\0\0\3sec"s);
  EXPECT_THROW(fed_bytewise(grpc, "\1\0\0\0\1x"s), grammar::BadValue);
  for (const char* name : {"grpc-encoding", "connect-content-encoding"}) {
    Head unframed{.status = 200, .headers = {{"content-type", "application/grpc-web+proto"}, {name, "gzip"}}};
    EXPECT_THROW(fed_bytewise(unframed, "x"), grammar::BadValue) << name;
    unframed.headers.back().value = "identity";
    EXPECT_EQ(fed_bytewise(unframed, "secret."), "hidden.");
  }

  const Head socket{.status = 101, .headers = {{"Upgrade", "websocket"}}};
  EXPECT_EQ(fed_bytewise(socket, "\x01\3sec\x89\6secret\x80\3ret\x81\0"s), "\x89\6hidden\x81\6hidden\x81\0"s);
  EXPECT_THROW(fed_bytewise(socket, "\xc1\1x"), grammar::BadValue);
  EXPECT_THROW(fed_bytewise({.status = 101, .headers = {{"Upgrade", "SPDY/3.1"}}}, ""), grammar::BadValue);
}

}  // namespace
}  // namespace postern::gateway
