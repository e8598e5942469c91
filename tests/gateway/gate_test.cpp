#include "gateway/gate/gate.h"

#include <algorithm>
#include <fstream>
#include <future>

#include "gateway/gate/reloader.h"
#include "gateway/gate/tally.h"
#include "tests/gateway/gate_fixture.h"

namespace postern::gateway {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

policy::Action connection_to(const std::string& host) {
  return {.subject = policy::NetworkAction{.endpoint = policy::Endpoint::parse(host, 443)}};
}

class GateTest : public GateFixture {
 protected:
  bool allows(const std::string& host) { return lets_through(gate->judge(*gate->rulebook(), connection_to(host))); }
  Admission admit(const std::string& host) {
    const auto admission = std::make_shared<std::promise<Admission>>();
    gate->admit({gate->judge(*gate->rulebook(), connection_to(host))}, {},
                [admission](Admission given) { admission->set_value(std::move(given)); });
    return admission->get_future().get();
  }
  Refusal refusal(const std::string& host) { return std::get<Refusal>(admit(host)); }

  // As an editor saves.
  void replace(const fs::path& file, const std::string& text) {
    write(folder / "new", text);
    fs::rename(folder / "new", file);
  }
};

TEST_F(GateTest, AdmitsOnRecordAndExplainsRefusals) {
  open_gate("allow connect a.test when agent = tester\nno-b: deny connect b.test because \"Not ours\"");
  EXPECT_EQ(std::get<Admitted>(admit("a.test")).decision, 0);
  EXPECT_EQ(gate->summary(), "");
  EXPECT_THAT(refusal("b.test").cause, AllOf(HasSubstr("no-b"), HasSubstr("policy.gate:2"), HasSubstr("Not ours")));
  EXPECT_EQ(std::get<Admitted>(admit("a.test")).decision, 2);
  EXPECT_THAT(gate->summary(), HasSubstr("b.test:443"));
  EXPECT_EQ(said(), "");
}

TEST_F(GateTest, RefusesWhatNeedsApprovalOrInspection) {
  open_gate("ask connect a.test\nallow http GET b.test\nset hold = 1s");
  EXPECT_THAT(refusal("a.test").cause, HasSubstr("waiting for approval"));
  EXPECT_THAT(refusal("b.test").cause, HasSubstr("cannot be relayed unread"));
  write(policy_file, "ask connect a.test\nset unattended = true");
  EXPECT_THAT(refusal("a.test").cause, HasSubstr("unattended"));
}

TEST_F(GateTest, SeesEachEditAtOnceEvenOfTheSameSizeWithinOneClockTick) {
  open_gate("allow connect h0.test");
  for (int round = 1; round < 30; ++round) {
    const std::string host = "h" + std::to_string(round % 10) + ".test";
    round % 3 == 0 ? replace(policy_file, "allow connect " + host) : write(policy_file, "allow connect " + host);
    ASSERT_TRUE(allows(host)) << round;
  }
  EXPECT_EQ(gate->rulebook(), gate->rulebook());
}

TEST_F(GateTest, SeesAnEditBetweenLoadingAndOpening) {
  write(policy_file, "allow connect a.test");
  const policy::Loaded loaded = policy::load(places);
  write(policy_file, "allow connect b.test");
  gate.emplace(recorder.emplace(places.state), places, loaded, options);
  EXPECT_FALSE(allows("a.test"));
}

TEST_F(GateTest, FollowsLinksIncludesAndNewFolders) {
  write(folder / "one.gate", "allow connect a.test");
  write(folder / "two.gate", "include \"" + (folder / "one.gate").string() + "\"\nallow connect c.test");
  fs::create_directories(places.user_folder);
  fs::create_symlink(folder / "one.gate", policy_file);
  open_gate();
  replace(folder / "one.gate", "allow connect b.test");
  EXPECT_TRUE(allows("b.test"));

  fs::create_symlink(folder / "two.gate", folder / "link");
  fs::rename(folder / "link", policy_file);
  EXPECT_TRUE(allows("c.test")) << said();
  write(folder / "one.gate", "allow connect d.test");
  EXPECT_TRUE(allows("d.test"));

  write(places.managed_folder / "policy.gate", "deny connect d.test");
  EXPECT_FALSE(allows("d.test"));
}

TEST_F(GateTest, KeepsTheOldPolicyThroughABrokenEditAndSaysSoOnce) {
  open_gate("allow connect a.test");
  write(policy_file, "allow connect b.test\nalow connect c.test");
  EXPECT_TRUE(allows("a.test"));
  EXPECT_THAT(said(), AllOf(HasSubstr("keeping the old policy"), HasSubstr("policy.gate:2")));
  EXPECT_FALSE(allows("b.test"));
  EXPECT_EQ(said(), "");
  write(policy_file, "allow connect b.test");
  EXPECT_TRUE(allows("b.test"));
  EXPECT_THAT(said(), HasSubstr("reloaded"));
}

TEST_F(GateTest, WaitsForAHalfWrittenFile) {
  open_gate("allow connect a.test");
  std::ofstream file(policy_file);
  file << "allow connect *\n" << std::flush;
  EXPECT_FALSE(allows("b.test"));
  EXPECT_THAT(said(), HasSubstr("still being written"));
  file << "deny connect b.test\n";
  file.close();
  EXPECT_TRUE(allows("c.test"));
  EXPECT_FALSE(allows("b.test"));
}

TEST_F(GateTest, KeepsTheRulesOfAVanishedFile) {
  write(places.managed_folder / "policy.gate", "deny connect b.test");
  open_gate("allow connect *");
  fs::remove(places.managed_folder / "policy.gate");
  EXPECT_FALSE(allows("b.test"));
  EXPECT_THAT(said(), HasSubstr("is gone"));
  write(places.managed_folder / "policy.gate", "");
  EXPECT_TRUE(allows("b.test"));
}

TEST_F(GateTest, KeepsTheOldPolicyIfTheNewOneCannotBeUsed) {
  options.require_usable = [](const policy::Policy& policy) {
    if (policy.settings().fully_sealed()) throw std::runtime_error("not here");
  };
  open_gate("allow connect a.test");
  write(policy_file, "set sealed = true");
  EXPECT_TRUE(allows("a.test"));
  EXPECT_EQ(said(), "keeping the old policy: not here\n");
}

TEST_F(GateTest, SaysThatMountsStayOnlyWhenFileRulesChanged) {
  options.has_mounts = true;
  open_gate("deny read .env");
  write(policy_file, "allow connect a.test\ndeny read .env");
  EXPECT_TRUE(allows("a.test"));
  EXPECT_THAT(said(), Not(HasSubstr("file rules")));
  write(policy_file, "deny read .env, secrets");
  EXPECT_FALSE(allows("a.test"));
  EXPECT_THAT(said(), HasSubstr("file rules have changed"));
}

TEST_F(GateTest, AFileThatTheCommandCouldWriteOnlyTightens) {
  options.command_could_write = [this](const fs::path& file) { return file == policy_file; };
  open_gate("allow connect a.test, b.test");
  replace(policy_file, "allow connect a.test, c.test");
  EXPECT_TRUE(allows("a.test"));
  EXPECT_FALSE(allows("b.test"));
  EXPECT_FALSE(allows("c.test"));
  EXPECT_THAT(said(), AllOf(HasSubstr("can only tighten"), HasSubstr("start the run again")));
  EXPECT_EQ(gate->judge(*gate->rulebook(), connection_to("c.test")).policy, gate->first_policy());

  // Nor can the command undo the tightening.
  write(policy_file, "allow connect a.test, b.test");
  EXPECT_FALSE(allows("b.test"));
  for (std::size_t edit = 0; edit < Reloader::max_policies_in_force; ++edit) {
    write(policy_file, "allow connect a.test, b.test, h" + std::to_string(edit) + ".test");
    EXPECT_FALSE(allows("b.test"));
  }
  EXPECT_THAT(said(), HasSubstr("changed too often"));
}

TEST(RefusalTally, CountsRepeatsAndIsBounded) {
  RefusalTally tally("network request");
  tally.add("a.test:443", "no rule");
  tally.add("a.test:443", "no rule");
  EXPECT_EQ(tally.summary(), "postern: refused 2 network requests:\n  a.test:443 (2 times): no rule\n");
  for (int host = 0; host < 1000; ++host) tally.add(std::to_string(host), "no rule");
  EXPECT_EQ(std::ranges::count(tally.summary(), '\n'), RefusalTally::max_lines + 2);
  EXPECT_THAT(tally.summary(), HasSubstr("and 981 more"));
}

}  // namespace
}  // namespace postern::gateway
