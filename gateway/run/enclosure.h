// What stands around a run's command: the chosen backend, or nothing.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gateway/gate/enforcement.h"
#include "gateway/run/backends.h"
#include "gateway/run/preflight.h"
#include "sandbox/backend.h"
#include "sandbox/mounts/file_wall.h"

namespace postern::gateway {

enum class Confine {
  yes,  // Unless no sandbox can start on this machine and `sandbox.required` is off.
  no,
};

class Enclosure {
 public:
  // Where the kind of wall is certain, it goes up in the background. Throws grammar::BadValue if it cannot.
  Enclosure(const Preflight& preflight, const BackendChoice& choice, Confine confine);

  Wall wall() const { return wall_; }
  bool has_wall() const { return wall_ != Wall::local && wall_ != Wall::unconfined && wall_ != Wall::unguarded; }
  // For the start record.
  const std::string& backend() const { return name_; }
  // If a sandbox was wanted and there is none: what the user must be told, safe to print.
  std::optional<std::string> fallback_notice() const;

  // Call it once.
  sandbox::Listeners await_ready();

  // As in sandbox::Backend.
  std::string program() const { return backend_->program(); }
  sandbox::Confinement& confinement() { return backend_->confinement(); }
  void close() { backend_->close(); }
  sandbox::FileWall* files() const { return backend_->files(); }
  const sandbox::Guest* guest() const { return backend_->guest(); }
  std::vector<std::string> own_program() const { return backend_->own_program(); }

  // Lines that are safe to print.
  std::vector<std::string> warnings() const;
  // Where the files of an Invocation go. Nothing without a wall.
  std::optional<std::string> given_folder() const;

  // As in sandbox::FileWall, but by the names that the command has for the two.
  std::optional<std::string> locked_git_config(const std::string& folder) const;
  bool could_have_written(const std::filesystem::path& file) const;

 private:
  void go_unconfined(const sandbox::Site& site);

  Wall wall_;
  std::string name_;
  std::optional<std::string> no_sandbox_because_;
  std::unique_ptr<sandbox::Backend> backend_;
  std::optional<sandbox::Listeners> ready_;
};

}  // namespace postern::gateway
