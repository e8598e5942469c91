#include <gmock/gmock.h>

#include "sandbox/plan/git_config.h"
#include "tests/sandbox/plan/fake_machine.h"

namespace postern::sandbox {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(GitConfig, EverySpellingOfASettingIsRead) {
  for (const std::string_view text :
       {"[core]\nhooksPath = a b", "\xef\xbb\xbf[CORE]\r\n\tHOOKSPATH=a b\r\n", "[core] hookspath = \"a b\" ; why\n",
        "# [x]\n[core]\n; y = z\nhookspath = a \\\r\nb  # why\n", "[core \"]\\\"\"]\nhookspath = a\" \"b"}) {
    EXPECT_THAT(parse_git_config(text), ElementsAre(GitSetting{"core.hookspath", "a b"})) << text;
  }
  EXPECT_THAT(parse_git_config("[a]\nb\nc = \"#\\t\\\\\""),
              ElementsAre(GitSetting{"a.b", "true"}, GitSetting{"a.c", "#\t\\"}));
}

TEST(Repositories, IncludesThatLoopEndAndAWaiverReopensWhatTheyName) {
  FakeMachine machine({"/w/hooks/"});
  machine.write("/w/.git/config", "[include]\npath = ../one");
  machine.write("/w/one", "[include]\npath = one\npath = .git/config\n[core]\nhooksPath = hooks");
  EXPECT_EQ(machine.plan("").exposure_of("/w/hooks"), Exposure::read_only);
  EXPECT_EQ(machine.plan("waive std:protected for hooks").exposure_of("/w/hooks"), Exposure::writable);
  EXPECT_EQ(machine.plan("waive std:protected for hooks until 2025-01-01").exposure_of("/w/hooks"),
            Exposure::read_only);
}

TEST(Repositories, HooksAtTheTopGetAWarning) {
  FakeMachine machine({});
  machine.write("/w/.git/config", "[core]\nhooksPath = .");
  const auto plan = machine.plan("");
  EXPECT_EQ(plan.exposure_of("/w"), Exposure::writable);
  EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("holds the workspace"), HasSubstr("holds the repository")));
  EXPECT_EQ(plan.exposure_of("/w/.git"), Exposure::writable);
}

TEST(Repositories, AnOuterGitFolderIsWritableOnlyIfItNamesTheWorkspace) {
  FakeMachine machine({"/m/.git/objects/"});
  machine.write("/w/.git", "gitdir: /m/.git/worktrees/w\n");
  machine.write("/m/.git/worktrees/w/commondir", "../..\n");
  machine.write("/m/.git/worktrees/w/gitdir", "/w/.git\n");
  EXPECT_EQ(machine.plan("").exposure_of("/m/.git/objects"), Exposure::writable);
  EXPECT_EQ(machine.plan("deny write /m").exposure_of("/m/.git/objects"), Exposure::read_only);
  EXPECT_EQ(machine.plan("deny write ./").exposure_of("/m/.git/objects"), Exposure::read_only);
  machine.write("/m/.git/worktrees/w/gitdir", "/other/.git\n");
  EXPECT_EQ(machine.plan("").exposure_of("/m/.git/objects"), Exposure::read_only);
  machine.write("/w/.git", "gitdir: /m/.git\n");
  EXPECT_EQ(machine.plan("").exposure_of("/m/.git/objects"), Exposure::read_only);
}

TEST(Repositories, OrdinaryLinksAreNeitherFollowedNorPinned) {
  const FakeMachine machine({"/w/venv/bin/python -> /usr/python", "/w/out -> /x", "/x/.npmrc"});
  EXPECT_THAT(machine.plan("").pins, IsEmpty());
}

}  // namespace
}  // namespace postern::sandbox
