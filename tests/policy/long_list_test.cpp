// A packed list against the same list with a pattern for each entry.
#include <array>
#include <random>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "policy/compile/from_canonical.h"
#include "policy/ir/canonical.h"
#include "policy/ir/host_set.h"
#include "tests/policy/support.h"

namespace postern::policy {
namespace {

constexpr int listed_zones = 3000;

std::string mixed_list(std::mt19937& random) {
  std::string list;
  for (int zone = 0; zone < listed_zones; ++zone) {
    const std::array kinds{"z{}.test", "*.z{}.test", "A.Z{}.test.", "z{}.test:8080", "*.a.z{}.test", "z{}.test"};
    list += fmt::format(fmt::runtime(kinds.at(random() % kinds.size())), zone) + "\r\n";
  }
  return list + "localhost\n203.0.113.7\nz2999.test\nz2999.test\n";
}

std::shared_ptr<const Policy> with_lists(const std::map<std::string, std::string>& files, LongLists long_lists) {
  const FileReader read = [&](const std::filesystem::path& path, std::size_t /*limit*/) {
    return FileContent{path, files.at(path)};
  };
  grammar::Diagnostics diagnostics;
  return compile({gather(Layer::user, {"policy.gate"}, read, diagnostics)}, diagnostics, long_lists);
}

TEST(LongList, DecidesAndIsLoggedAsIfItWereSpelledOut) {
  std::mt19937 random(1);
  const std::map<std::string, std::string> files{{"policy.gate", R"(
list a = file "a"
list b = file "b"
allow http GET @a
deny connect @b except @a because "{\"packed\":true}"
ask connect *.test except @b
)"},
                                                 {"a", mixed_list(random)},
                                                 {"b", mixed_list(random)}};
  const auto packed = with_lists(files, LongLists::packed);
  const auto plain = with_lists(files, LongLists::spelled_out);
  ASSERT_TRUE(packed && plain);
  EXPECT_LT(packed->rules().back().exceptions.at(0).matcher.patterns.size(), listed_zones - 200U);

  const CanonicalPolicy form = canonical_form(*packed);
  EXPECT_EQ(canonical_name(*packed).digest, form.digest);
  EXPECT_EQ(canonical_name(*packed).size, form.json.size());
  const auto logged = from_canonical(form.json);

  std::set<Verdict> seen;
  const auto compare = [&](const std::string& host) {
    for (const char* port : {":443", ":8080"}) {
      const std::string query = "http GET https://" + host + port + "/";
      const Verdict expected = testing::ask(*plain, query).decision.verdict;
      EXPECT_EQ(testing::ask(*packed, query).decision.verdict, expected) << query;
      EXPECT_EQ(testing::ask(*logged, query).decision.verdict, expected) << query;
      seen.insert(expected);
    }
  };
  for (int zone = 900; zone < listed_zones + 20; zone += 3) {
    for (const char* start : {"z", "a.z", "b.a.z", "az"}) compare(fmt::format("{}{}.test", start, zone));
  }
  for (const char* host : {"localhost", "203.0.113.7", "test"}) compare(host);
  EXPECT_EQ(seen.size(), 3U);
}

TEST(LongList, ASetKeepsEveryNameAcrossItsBlocks) {
  const auto name = [](int number) { return fmt::format("{:x>{}}.test", number, 1 + number % 60); };
  HostSet set;
  for (int number = 0; number < 30'000; ++number) set.add(name(number));
  set.add(name(0));
  int count = 0;
  set.for_each([&](std::string_view entry) { EXPECT_TRUE(entry == name(count++) && set.matches(entry)); });
  EXPECT_EQ(count, 30'000);
  EXPECT_FALSE(set.matches(name(count)) || set.matches("test") || set.matches("a." + name(1)));
}

}  // namespace
}  // namespace postern::policy
