// A gate over a policy file in a scratch folder.
#pragma once

#include <filesystem>
#include <fstream>
#include <mutex>
#include <optional>

#include <gmock/gmock.h>

#include "gateway/gate/gate.h"
#include "tests/scratch_folder.h"

namespace postern::gateway {

class GateFixture : public testing::Test {
 public:
  GateFixture() {
    places = {.roots = {.workspace = folder / "work", .home = folder / "home"},
              .state = folder / "state",
              .managed_folder = folder / "managed",
              .user_folder = folder / "user"};
    policy_file = places.user_folder / "policy.gate";
    std::filesystem::create_directories(places.roots.workspace);
    options.agent = "tester";
    options.say = [this](const std::string& message) {
      const std::scoped_lock lock(mutex_);
      said_ += message + "\n";
    };
  }

  ~GateFixture() override {
    gate.reset();
    recorder.reset();
  }

 protected:
  static void write(const std::filesystem::path& file, const std::string& text) {
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << "\n";
  }

  void open_gate() {
    const policy::Loaded loaded = policy::load(places);
    if (!loaded.policy) throw std::runtime_error(grammar::render(loaded.diagnostics));
    recorder.emplace(places.state);
    gate.emplace(*recorder, places, loaded, options);
  }

  void open_gate(const std::string& policy) {
    write(policy_file, policy);
    open_gate();
  }

  // Since the last call.
  std::string said() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(said_, {});
  }

  ScratchFolder scratch;
  std::filesystem::path folder = scratch.path();
  std::filesystem::path policy_file;
  policy::Places places;
  GateOptions options;
  std::optional<Recorder> recorder;
  std::optional<Gate> gate;

 private:
  std::mutex mutex_;
  std::string said_;
};

}  // namespace postern::gateway
