#include "sandbox/mounts/policy_guard.h"

#include <filesystem>
#include <fstream>

#include <gtest/gtest.h>

#include "tests/scratch_folder.h"

namespace postern::sandbox {
namespace {

namespace fs = std::filesystem;

class PolicyGuardTest : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(top + "/work/.postern");
    for (const auto& file : {outside, covered, in_covered_folder}) std::ofstream(top + file) << "old";
    plan.mounts = {{"", Exposure::read_only},
                   {top + "/work", Exposure::writable},
                   {top + "/work/.postern", Exposure::read_only},
                   {top + covered, Exposure::read_only}};
  }

  void replace(const std::string& file) const {
    std::ofstream(top + "/new") << "new";
    fs::rename(top + "/new", top + file);
  }

  ScratchFolder scratch{"/var/tmp"};
  std::string top = scratch.path();
  std::string outside = "/p.gate";
  std::string covered = "/work/p.gate";
  std::string in_covered_folder = "/work/.postern/policy.gate";
  MountPlan plan;
};

TEST_F(PolicyGuardTest, AReplacedFileIsTrustedOnlyIfItsFolderIsClosed) {
  const PolicyGuard guard(plan, {top + outside, top + covered, top + in_covered_folder});
  std::ofstream(top + covered) << "edited in place";
  EXPECT_FALSE(guard.could_have_written(top + covered));
  for (const auto& file : {outside, covered, in_covered_folder}) replace(file);
  EXPECT_FALSE(guard.could_have_written(top + outside));
  EXPECT_FALSE(guard.could_have_written(top + in_covered_folder));
  EXPECT_TRUE(guard.could_have_written(top + covered));
}

TEST_F(PolicyGuardTest, AFileThatJoinsThePolicyLaterIsJudgedByTheWayToIt) {
  const PolicyGuard guard(plan, {top + covered});
  EXPECT_FALSE(guard.could_have_written(top + outside));
  replace("/work/more.gate");
  EXPECT_TRUE(guard.could_have_written(top + "/work/more.gate"));
  fs::create_symlink(top + outside, top + "/work/link.gate");
  EXPECT_TRUE(guard.could_have_written(top + "/work/link.gate"));
  fs::create_hard_link(top + outside, top + "/work/twin");
  EXPECT_TRUE(guard.could_have_written(top + outside));
}

}  // namespace
}  // namespace postern::sandbox
