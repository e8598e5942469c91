#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/sandbox/plan/fake_machine.h"

namespace postern::sandbox {
namespace {

using enum Exposure;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

TEST(Planner, TheDefaultPolicyWalksThreeLevelsOfTheWorkspace) {
  const FakeMachine machine({"/w/.git/config", "/w/.git/hooks/", "/w/src/main.c", "/h/.ssh/id", "/h/notes/a",
                             "/w/a/b/c/d/e", "/w/node_modules/p/.npmrc", "/w/.git/objects/00/"});
  const auto plan = machine.plan("");
  EXPECT_THAT(PathSet(machine.listed.begin(), machine.listed.end()),
              ElementsAre("/h/.ssh", "/w", "/w/.git", "/w/.git/hooks", "/w/a", "/w/a/b", "/w/a/b/c", "/w/src"));
  EXPECT_EQ(plan.exposure_of("/w/src/main.c"), writable);
  EXPECT_EQ(plan.exposure_of("/w/.git/config"), read_only);
  EXPECT_EQ(plan.exposure_of("/h/notes/a"), read_only);
  EXPECT_EQ(plan.exposure_of("/h/.ssh/id"), hidden);
  EXPECT_EQ(plan.exposure_of("/h/.aws/made-later"), hidden);
  EXPECT_EQ(plan.exposure_of("/state"), hidden);
  EXPECT_THAT(plan.pins, ElementsAre("/w/.git"));
  EXPECT_THAT(plan.warnings, IsEmpty());
}

TEST(Planner, AllWildcardsShareOneWalkThatSkipsWhatCannotMatch) {
  const FakeMachine machine({"/w/a/b/x.pem", "/w/c/d/e", "/w/vault/deep/x.pem", "/h/big/tree/"});
  machine.plan("deny read *.pem, *.key, .env*, ./vault\ndeny write *.lock");
  EXPECT_THAT(machine.listed, testing::UnorderedElementsAre("/w", "/w/a", "/w/a/b", "/w/c", "/w/c/d", "/w/vault"));
  machine.listed.clear();
  machine.plan("deny read ./a/*/x.pem\nallow write *.log\ndeny write ./c, ./vault");
  EXPECT_THAT(machine.listed, testing::UnorderedElementsAre("/w", "/w/a", "/w/a/b", "/w/c", "/w/vault"));
}

TEST(Planner, AMissingPathIsReservedOnlyIfItIsNamedAndCouldBeCreated) {
  const auto plan = FakeMachine({}).plan("deny write ./a/b, config/prod.yaml, *.lock, /etc/x\ndeny read .env");
  EXPECT_THAT(plan.reserved,
              ElementsAre("/w/.bazelrc", "/w/.cargo", "/w/.claude", "/w/.env", "/w/.husky", "/w/.mcp.json", "/w/.mvn",
                          "/w/.npmrc", "/w/.postern", "/w/.yarnrc", "/w/.yarnrc.yml", "/w/a/b", "/w/config/prod.yaml"));
  EXPECT_THAT(plan.pins, ElementsAre("/w/a", "/w/config"));
}

TEST(Planner, ConditionsAndDatesAreJudgedAtTheStart) {
  FakeMachine machine({"/w/a", "/w/b", "/old/", "/new/"});
  machine.fields.add("agent", "bot");
  const auto plan = machine.plan(
      "deny read ./a when agent = bot\ndeny read ./b when agent = other\n"
      "allow write /old until 2025-01-01\nallow write /new until 2027-01-01");
  EXPECT_EQ(plan.exposure_of("/w/a"), hidden);
  EXPECT_EQ(plan.exposure_of("/w/b"), writable);
  EXPECT_EQ(plan.exposure_of("/old"), read_only);
  EXPECT_EQ(plan.exposure_of("/new"), writable);
}

TEST(Planner, AWildcardInARootsNameIsPlainText) {
  FakeMachine machine({"/a*/.env", "/ab/.env"});
  machine.roots.workspace = "/a*";
  const auto plan = machine.plan("deny read .env");
  EXPECT_EQ(plan.exposure_of("/a*/.env"), hidden);
  EXPECT_EQ(plan.exposure_of("/ab/.env"), read_only);
}

TEST(Planner, ADeniedLinkClosesItsTargetAndIsPinned) {
  const auto plan = FakeMachine({"/w/.env -> hop", "/w/hop -> conf/real", "/w/conf/real", "/w/conf/other",
                                 "/w/.git/hooks/pre-commit -> ../../check.sh", "/w/check.sh", "/w/gone -> new"})
                        .plan("deny read ./.env, ./gone");
  EXPECT_EQ(plan.exposure_of("/w/conf/real"), hidden);
  EXPECT_EQ(plan.exposure_of("/w/conf/other"), writable);
  EXPECT_EQ(plan.exposure_of("/w/check.sh"), read_only);
  EXPECT_THAT(plan.pins, ElementsAre("/w/.env", "/w/.git", "/w/conf", "/w/gone", "/w/hop"));
  EXPECT_THAT(plan.reserved, Contains("/w/new"));
}

TEST(Planner, CredentialsAreHiddenInADotfilesFolder) {
  const auto plan = FakeMachine({"/h/.ssh -> /w/ssh", "/w/ssh/id", "/w/ssh/config", "/h/.config -> ../w/config",
                                 "/w/config/gh/hosts.yml", "/w/config/vim", "/h/.aws/credentials -> /w/aws", "/w/aws"})
                        .plan("waive std:credentials for ~/.ssh/config");
  EXPECT_EQ(plan.exposure_of("/w/ssh/id"), hidden);
  EXPECT_EQ(plan.exposure_of("/w/ssh/config"), writable);
  EXPECT_EQ(plan.exposure_of("/w/config/gh/hosts.yml"), hidden);
  EXPECT_EQ(plan.exposure_of("/w/config/vim"), writable);
  EXPECT_EQ(plan.exposure_of("/w/aws"), hidden);
}

TEST(Planner, LinksInALoopEndTheWalk) {
  const auto plan = FakeMachine({"/w/.env -> .env", "/w/config -> .", "/w/prod.yaml", "/w/up -> /", "/etc/x.pem"})
                        .plan("deny read .env, config/prod.yaml, *.pem except a**b");
  EXPECT_EQ(plan.exposure_of("/w/prod.yaml"), hidden);
  EXPECT_EQ(plan.exposure_of("/etc/x.pem"), read_only);
}

TEST(Planner, AGrantFollowsOnlyLinksThatNoRunCouldHaveMade) {
  const auto plan = FakeMachine({"/h/.cache -> /data/cache", "/data/cache/pip/", "/data/cache/other/", "/w/out -> /etc",
                                 "/etc/", "/h/tools/bin -> /usr", "/usr/", "/h/hop -> /w/out"})
                        .plan("allow write ~/.cache/pip, ./out, ~/tools, ~/tools/bin, ~/hop");
  EXPECT_EQ(plan.exposure_of("/data/cache/pip"), writable);
  EXPECT_EQ(plan.exposure_of("/data/cache/other"), read_only);
  EXPECT_EQ(plan.exposure_of("/etc"), read_only);
  EXPECT_EQ(plan.exposure_of("/usr"), read_only);
  EXPECT_THAT(plan.warnings,
              ElementsAre(HasSubstr("/h/hop to /etc"), HasSubstr("/w/out to /etc"), HasSubstr("/h/tools/bin to /usr")));
}

TEST(Planner, ADenyHoldsInsideAGrantThroughALink) {
  const auto plan = FakeMachine({"/h/c -> /data", "/data/a", "/data/b", "/data/c"})
                        .plan("allow write ~/c\ndeny write ~/c/a, /data/b");
  EXPECT_EQ(plan.exposure_of("/data/a"), read_only);
  EXPECT_EQ(plan.exposure_of("/data/b"), read_only);
  EXPECT_EQ(plan.exposure_of("/data/c"), writable);
}

TEST(Planner, AMissingGrantIsMadeIfItLooksLikeAFolder) {
  const auto plan = FakeMachine({}).plan("allow write ~/.cache/pip, ~/.m2, ~/.tool.json, ./out");
  EXPECT_THAT(plan.new_folders, ElementsAre("/h/.cache/pip", "/h/.m2"));
  EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("/h/.tool.json")));
}

TEST(Planner, NoRuleOpensPosternsOwnFiles) {
  FakeMachine machine({"/w/link -> deep/state", "/w/deep/state/key", "/w/p.gate -> rules/p", "/w/rules/p"});
  machine.own = {.state = "/w/link", .policy_inputs = {"/w/p.gate", "/w/later.gate"}};
  const auto plan = machine.plan("allow write /w, /w/deep/state/key, /w/rules/p");
  EXPECT_EQ(plan.exposure_of("/w/deep/state/key"), hidden);
  EXPECT_EQ(plan.exposure_of("/w/rules/p"), read_only);
  EXPECT_THAT(plan.reserved, Contains("/w/later.gate"));
  EXPECT_THAT(plan.pins, ElementsAre("/w/deep", "/w/link", "/w/p.gate", "/w/rules"));
}

TEST(Planner, AFolderThatCannotBeSeenIntoIsHidden) {
  FakeMachine machine({"/w/blind/x.pem", "/w/shut/key", "/w/a/b/c/blind/"});
  // Nothing is sought below the levels of std:protected.
  machine.unlistable = {"/w/a/b/c/blind"};
  EXPECT_EQ(machine.plan("").exposure_of("/w/a/b/c/blind"), writable);
  machine.unlistable = {"/w/blind"};
  EXPECT_EQ(machine.plan("").exposure_of("/w/blind"), hidden);
  const auto plan = machine.plan("deny read *.pem");
  EXPECT_EQ(plan.exposure_of("/w/blind"), hidden);
  EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("/w/blind")));
  machine.unsearchable = {"/w/shut"};
  EXPECT_EQ(machine.plan("deny read ./shut/key").exposure_of("/w/shut"), hidden);
}

TEST(Planner, OnlyWhatIsNamedComesFromTheHostsTmp) {
  FakeMachine machine({"/tmp/t/work/", "/tmp/t/home/a", "/tmp/out/", "/tmp/in/", "/tmp/other/x.pem"});
  machine.roots = {.workspace = "/tmp/t/work", .home = "/tmp/t/home"};
  const auto plan = machine.plan("allow write /tmp/out, /tmp/*.log\nallow read /tmp/in\ndeny read /tmp/**/*.pem");
  EXPECT_THAT(plan.imports, ElementsAre("/tmp/in", "/tmp/out", "/tmp/t/home", "/tmp/t/work"));
  for (const auto* path : {"/tmp/new", "/tmp/out", "/tmp/t/work"}) EXPECT_EQ(plan.exposure_of(path), writable) << path;
  for (const auto* path : {"/tmp/in", "/tmp/t/home/a", "/run"}) EXPECT_EQ(plan.exposure_of(path), read_only) << path;
  EXPECT_THAT(machine.listed, testing::Not(Contains("/tmp/other")));
  EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("does not reach the host's /tmp")));
}

TEST(Planner, WhatCannotBeEnforcedIsRefused) {
  const FakeMachine machine({"/w/.env -> /"});
  EXPECT_THAT([&] { machine.plan("deny read /proc/cpuinfo"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("policy.gate:1")));
  EXPECT_THAT([&] { machine.plan("deny read /w"); }, ThrowsMessage<std::runtime_error>(HasSubstr("would be hidden")));
  EXPECT_THAT([&] { machine.plan("deny read .env"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("/w/.env may not be read, and is a link to /")));
}

}  // namespace
}  // namespace postern::sandbox
