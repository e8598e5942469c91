// The vectors were made by tests/e2e/support/passkey.py. The hub's browser test checks one of Chromium's.
#include <fstream>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "audit/approval/passkey_signature.h"

namespace postern::audit {
namespace {

class Passkey : public testing::Test {
 protected:
  const nlohmann::json vectors = nlohmann::json::parse(std::ifstream(POSTERN_TESTS_DIR "/audit/passkey-vectors.json"));
  const std::string message = vectors.at("message");
};

TEST_F(Passkey, EachAlgorithmSignsItsMessageAndNoOther) {
  ASSERT_EQ(vectors.at("good").size(), 3U);
  for (const auto& vector : vectors.at("good")) {
    const std::string key = vector.at("key");
    const std::string signature = vector.at("signature");
    EXPECT_TRUE(passkey_signed(key, signature, message)) << vector.at("name");
    EXPECT_FALSE(passkey_signed(key, signature, "another message")) << vector.at("name");
    EXPECT_EQ(PasskeyKey::parse(key)->text(), key);
  }
}

TEST_F(Passkey, ASoundSignatureInTheWrongCircumstancesIsRefused) {
  ASSERT_FALSE(vectors.at("bad").empty());
  for (const auto& vector : vectors.at("bad")) {
    EXPECT_FALSE(
        passkey_signed(vector.at("key").get<std::string>(), vector.at("signature").get<std::string>(), message))
        << vector.at("name");
  }
}

TEST_F(Passkey, AnyChangeOrCutIsRefused) {
  const std::string key = vectors.at("good").at(0).at("key");
  const std::string signature = vectors.at("good").at(0).at("signature");
  for (std::size_t index = 0; index < signature.size(); ++index) {
    std::string changed = signature;
    changed[index] = changed[index] == 'A' ? 'B' : 'A';
    EXPECT_FALSE(passkey_signed(key, changed, message)) << index;
    EXPECT_FALSE(passkey_signed(key, signature.substr(0, index), message)) << index;
  }
}

TEST_F(Passkey, AnOriginBelongsToItsOwnHostOnly) {
  EXPECT_TRUE(is_origin_of("https://a.example:8443", "a.example"));
  EXPECT_TRUE(is_origin_of("http://localhost:8080", "localhost"));
  for (const char* origin : {"https://b.a.example", "https://a.example:1@b.example", "https://a.example/", ""}) {
    EXPECT_FALSE(is_origin_of(origin, "a.example")) << origin;
  }
}

}  // namespace
}  // namespace postern::audit
