#include <fstream>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "policy/compile/compile_text.h"
#include "policy/shell/judgement.h"
#include "tests/policy/shell/world.h"

namespace postern::policy::shell {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Judgement judge_text(const std::string& text) {
  static const auto policy = compile_text(
      "deny read ./.env, ./secrets/**, ~/.ssh/**\n"
      "deny write ./config/prod.yaml\n"
      "deny exec \"git push\", curl\n");
  static const World world;
  return judge(*policy, {text, "/work"}, {world, {"/work", "/home/u"}, "/usr/bin"});
}

void expect_answer(const std::string& text, const std::string& expected) {
  const Judgement judgement = judge_text(text);
  EXPECT_EQ(judgement.unsure ? "unsure" : name_of(judgement.verdict), expected)
      << text << "\n"
      << (judgement.finding ? judgement.finding->cause : "");
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int done = 0; done < times; ++done) result += text;
  return result;
}

TEST(ShellJudge, AnswersTheSample) {
  std::ifstream file(POSTERN_TESTS_DIR "/policy/shell/cases.jsonl");
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    const auto each = nlohmann::json::parse(line);
    expect_answer(each.at("command"), each.at("expect"));
  }
  EXPECT_GT(count, 100);
}

TEST(ShellJudge, FollowsTheShellsOwnSemantics) {
  constexpr std::string_view line_break = "⏎";
  std::ifstream file(POSTERN_TESTS_DIR "/policy/shell/walk_cases.txt");
  int count = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line[0] == '#') continue;
    for (auto at = line.find(line_break); at != std::string::npos; at = line.find(line_break)) {
      line.replace(at, line_break.size(), "\n");
    }
    expect_answer(line.substr(line.find(' ') + 1), line.substr(0, line.find(' ')));
    ++count;
  }
  EXPECT_GT(count, 100);
}

TEST(ShellJudge, NamesTheLimitThatATextPasses) {
  const std::vector<std::pair<std::string, std::string>> texts{
      {repeated("true; ", 200'000), "1 MiB"},
      {repeated("( ", 201) + "true" + repeated(" )", 201), "200"},
      {repeated("eval ", 300) + "true", "200 levels"},
      {"echo " + repeated("{a,b}", 40), "1000000 words"},
      {"echo {1..99999999999}", "1000000 words"},
      {"x=ab; " + repeated("x=$x$x; ", 60), "bytes"},
      {"for a in {1..999}; do for b in {1..999}; do :; done; done", "limit of"},
      {"x=x; echo $((x))", "200 levels"},
      {"echo $((" + repeated("!", 100'000) + "1))", "1000 levels"},
  };
  for (const auto& [text, limit] : texts) {
    const Judgement judgement = judge_text(text);
    ASSERT_TRUE(judgement.unsure) << text.substr(0, 60);
    EXPECT_EQ(judgement.verdict, Verdict::ask);
    EXPECT_THAT(judgement.finding->cause, HasSubstr(limit));
  }
}

// Each of its folders, down to the second level, holds `width` entries.
class WideTree final : public FileSystem {
 public:
  explicit WideTree(int width) : width_(width) {}

  bool is_folder(const std::string& path) const override { return std::ranges::count(normal_path(path), '/') <= 2; }
  bool exists(const std::string& /*path*/) const override { return true; }
  std::optional<std::vector<FolderEntry>> entries(const std::string& folder) const override {
    const auto kind = is_folder(folder + "/a") ? FolderEntry::Kind::folder : FolderEntry::Kind::file;
    std::vector<FolderEntry> found(width_, {.kind = kind});
    for (int i = 0; i < width_; ++i) found[i].name = std::to_string(i);
    return found;
  }

 private:
  int width_;
};

TEST(ShellJudge, IsUnsureOfATreeWithTooManyFiles) {
  const auto policy = compile_text("deny read **/.env");
  const auto judged = [&](const std::string& text, int width) {
    const WideTree tree(width);
    return judge(*policy, {text, "/work"}, {tree, {"/work", "/home/u"}, "/usr/bin"});
  };
  EXPECT_EQ(judged("grep -r a .", 100).verdict, Verdict::allow);
  EXPECT_THAT(judged("grep -r a .", 1001).finding.value().cause, HasSubstr("limit of 1000000 files"));
  EXPECT_EQ(judged("cat */*env", 100).verdict, Verdict::allow);
  EXPECT_TRUE(judged("cat */*env", 1001).unsure);
}

TEST(ShellJudge, FollowsALongTextToItsEnd) {
  expect_answer("f=.env; " + repeated("f=$f; test -f x || exit 1; ", 10'000) + "cat $f", "deny");
}

TEST(ShellJudge, ShowsTheWordAndHowItGotThere) {
  const Finding finding = *judge_text("f=../link\ncd src && cat \"$f\"").finding;
  EXPECT_EQ(finding.word.span.line, 2);
  EXPECT_EQ(finding.word.span.column, 15);
  EXPECT_EQ(finding.word.span.length, 4);
  EXPECT_THAT(finding.trail, ElementsAre("$f is ../link", "after `cd src`", "link leads to .env"));
}

}  // namespace
}  // namespace postern::policy::shell
