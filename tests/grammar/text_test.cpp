#include "grammar/text/text.h"

#include <gmock/gmock.h>

#include "grammar/gate/parse.h"

namespace postern::grammar {
namespace {

TEST(Text, NothingThatIsPrintedCanControlATerminal) {
  EXPECT_EQ(printable("é\x1b[2J\n\xff\xe2\x80\xae\xc2\x9b"), "é\\x1b[2J\\n\\xff\\u202e\\u009b");
}

TEST(Text, IsCutOnlyBetweenCharacters) {
  EXPECT_EQ(first_characters("éab", 2), "éa");
  EXPECT_EQ(shortened("aéb", 2), "a...");
  EXPECT_EQ(shortened("\x80\x80\x80", 2), "...");
}

TEST(Diagnostics, ARepeatedErrorHidesNoOther) {
  Diagnostics diagnostics;
  const Location place = whole_file("f");
  for (std::size_t i = 0; i <= Diagnostics::max_kept; ++i) diagnostics.error(place, "one");
  diagnostics.error(place, "two");
  EXPECT_EQ(render(diagnostics), "f: error: one\nf: error: two\n");
}

TEST(Text, OnlyANearMissIsSuggested) {
  EXPECT_EQ(near_miss("Wirte", {"read", "write"}), "write");
  EXPECT_EQ(near_miss("open", {"read", "write"}), std::nullopt);
}

TEST(Excerpt, OfAVeryLongLineIsShortAndKeepsItsCaret) {
  const auto source = std::make_shared<const Source>("f", std::string(5000, 'a') + "X" + std::string(5000, 'b'));
  const std::string text = excerpt({source, {1, 5001, 1}});
  EXPECT_LT(text.size(), 300U);
  EXPECT_EQ(text.find('X'), text.find('^') - text.find('\n') - 1);
}

TEST(Parser, KeepsTheStatementsAroundABrokenOne) {
  Diagnostics diagnostics;
  const gate::File file = gate::parse(
      std::make_shared<const Source>("f", "a: deny read é,  x # why\n\n\tbecause \"no\"\nlist b = (\nset c = [d]"),
      diagnostics);

  EXPECT_EQ(diagnostics.error_count(), 1U);
  EXPECT_THAT(file.broken_names, testing::ElementsAre("b"));
  ASSERT_EQ(file.statements.size(), 2U);
  EXPECT_EQ(file.statements[0].text, "a: deny read é, x");
  EXPECT_EQ(std::get<gate::Rule>(file.statements[0].node).matcher.first.at(1).word.span, (Span{1, 18, 1}));
  EXPECT_EQ(std::get<gate::Setting>(file.statements[1].node).values.at(0).text, "d");
}

}  // namespace
}  // namespace postern::grammar
