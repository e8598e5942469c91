// Globs, numbers, addresses, URLs and the index. No test here opens a socket.
#include <gmock/gmock.h>

#include "policy/compile/compile_text.h"
#include "policy/ir/rule_index.h"
#include "tests/policy/support.h"

namespace postern::policy::testing {
namespace {

using ::testing::UnorderedElementsAre;

// Every text of up to `length` pieces after `start`.
std::vector<std::string> all_texts(const std::string& start, const std::vector<std::string>& pieces, int length) {
  std::vector<std::string> texts{start};
  for (std::size_t from = 0; length > 0; --length) {
    for (const std::size_t end = texts.size(); from < end; ++from) {
      for (const std::string& piece : pieces) texts.push_back(texts[from] + piece);
    }
  }
  return texts;
}

TEST(Globs, AgreeWithRe2OnEverySmallPatternAndPath) {
  const auto paths = all_texts("/", {"a", "é", "/"}, 4);
  for (const std::string& pattern : all_texts("/", {"a", "/", "*", "**", "?"}, 5)) {
    if (pattern.find("***") != std::string::npos) continue;
    const PathGlob glob(pattern);
    const TextGlob text(pattern);
    for (const std::string& path : paths) {
      ASSERT_EQ(text.matches(path), regex_matches(text, path)) << pattern << " on " << path;
      ASSERT_EQ(glob.matches(path), regex_matches(glob, path)) << pattern << " on " << path;
      if (!glob.matches(path)) continue;
      ASSERT_TRUE(path.starts_with(glob.fixed_prefix())) << pattern << " on " << path;
      ASSERT_TRUE(glob.may_match_inside(path.substr(0, path.rfind('/')))) << pattern << " on " << path;
    }
  }
  EXPECT_FALSE(PathGlob("/a/*/c/**").may_match_inside("/a/b/d"));
}

TEST(Decimals, CompareExactly) {
  const std::vector<std::vector<const char*>> ascending{
      {"-1e400"},           {"-10", "-1e1"},  {"-0.5"},         {"0", "-0", "0.00e5"},
      {"1e-400"},           {"0.05", "5E-2"}, {"1.5", "+1.50"}, {"9007199254740992"},
      {"9007199254740993"}, {"1e400"}};
  std::optional<Decimal> previous;
  for (const auto& spellings : ascending) {
    const Decimal value = Decimal::parse(spellings.front()).value();
    for (const char* text : spellings) EXPECT_TRUE(Decimal::parse(text) == value) << text;
    EXPECT_TRUE(Decimal::parse(value.text()) == value) << value.text();
    EXPECT_TRUE(previous < value) << value.text();
    previous = value;
  }
  for (const char* text : {"", "-", ".5", "5.", "010", "0x10", "1e", "1 ", "NaN", "1,000", "1e9999999999999999"}) {
    EXPECT_FALSE(Decimal::parse(text)) << text;
  }
}

TEST(Addresses, AreClassified) {
  using enum AddressClass;
  const std::vector<std::pair<AddressClass, std::vector<const char*>>> cases{
      {global,
       {"8.8.8.8", "172.15.255.255", "172.32.0.0", "100.63.255.255", "223.255.255.255", "2606:4700::1",
        "::ffff:1.1.1.1"}},
      {loopback, {"127.0.0.1", "127.255.0.9", "::1", "::ffff:127.0.0.1"}},
      {private_network,
       {"10.0.0.1", "172.16.0.0", "172.31.255.255", "192.168.1.1", "100.64.0.1", "198.19.0.1", "fd12::1",
        "::ffff:10.0.0.1"}},
      {forbidden,
       {"0.0.0.0", "169.254.169.254", "::ffff:169.254.169.254", "100.100.100.200", "168.63.129.16", "192.0.0.192",
        "224.0.0.1", "255.255.255.255", "::", "::8.8.8.8", "fe80::1", "fd00:ec2::254", "ff02::1", "64:ff9b::a00:1",
        "2002:a00:1::", "2001::1"}}};
  for (const auto& [kind, addresses] : cases) {
    for (const char* text : addresses) EXPECT_EQ(classify(IpAddress::parse(text).value()), kind) << text;
  }
}

TEST(Hosts, ThatAResolverCouldReadAsAddressesAreRefused) {
  for (const char* text :
       {"127.1", "2130706433", "0x7f000001", "0X7F.1", "0177.0.0.1", "127.0.0.01", "0", "a.1", "127.0.0.1 x", "", ".",
        "a..b", "a.com..", "[fe80::1%eth0]", "[1.2.3.4]", "::1", "a@b", "a%2eb", "é.com"}) {
    EXPECT_THROW(Host::parse(text), grammar::BadValue) << text;
  }
  EXPECT_THROW(Host::parse(std::string("1.1.1.1\0", 8)), grammar::BadValue);
  EXPECT_EQ(Host::parse("1.Example.COM.").text(), "1.example.com");
  EXPECT_EQ(Host::parse("[::FFFF:7f00:1]").text(), "127.0.0.1");
}

TEST(Urls, HaveOneForm) {
  const std::vector<std::pair<const char*, const char*>> cases{{"", "/"},
                                                               {"?a", "/?a"},
                                                               {"/a/./b/../c", "/a/c"},
                                                               {"/../..", "/"},
                                                               {"/a/..", "/"},
                                                               {"/a/.", "/a/"},
                                                               {"/%2e%2E/%7e%41", "/~A"},
                                                               {"/a%2fb%3a", "/a%2Fb%3A"},
                                                               {"/a\\é", "/a%5C%C3%A9"},
                                                               {"/%252e", "/%252e"},
                                                               {"//a//", "//a//"},
                                                               {"/a?b/../%zz", "/a?b/../%zz"}};
  for (const auto& [written, target] : cases) EXPECT_EQ(Url::parse(std::string("http://a") + written).target(), target);
  for (const char* text :
       {"a.com/x", "ftp://a", "http://u:p@a", "http://a\\@b", "http://a/#x", "http://a/%", "http://a/%4",
        "http://a/%zz", "http://a:", "http://a:65536", "http://a/\r\n", "http:///x"}) {
    EXPECT_THROW(Url::parse(text), grammar::BadValue) << text;
  }
  EXPECT_THAT(other_readings("/a/..%2Fb"), UnorderedElementsAre("/a/../b", "/b"));
  // Parameters go before the rest is decoded, or dots before slashes.
  for (const char* path : {"/a%2Fb;%2Fz", "/a%2F%2F..%2F%2Fb"})
    EXPECT_THAT(other_readings(path), ::testing::Contains("/a/b")) << path;
}

TEST(Url, AMessageQuotesNoQueryAndNoLogin) {
  for (const char* url : {"http://a.test/x?key=hunter2#f", "ftp://u:hunter2@a.test/"}) {
    EXPECT_THAT([&] { Url::parse(url); },
                ::testing::ThrowsMessage<grammar::BadValue>(::testing::Not(::testing::HasSubstr("hunter2"))));
  }
}

TEST(RuleIndex, FindsAHandfulAmongThousands) {
  std::string text;
  for (int i = 0; i < 500; ++i) {
    for (const char* start :
         {"allow http api.com/repos/*/r", "allow connect *.h", "deny read *.x", "deny exec like *z"}) {
      text.append(start).append(std::to_string(i)).append("e\n");
    }
  }
  const auto policy = compile_text(text);
  RuleIndex::Found found;
  policy->index().find_network(RuleIndex::Service::web, Host::parse("api.com"), {}, "/repos/a/r7e", found);
  policy->index().find_network(RuleIndex::Service::web, Host::parse("a.b.h7e"), {}, "/", found);
  policy->index().find_files(Anchor::workspace, "/src/a.x7e", found);
  policy->index().find_commands("echo z7e", found);
  EXPECT_EQ(found.size(), 4U);
}

}  // namespace
}  // namespace postern::policy::testing
