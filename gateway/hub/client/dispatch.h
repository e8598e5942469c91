// When a gate's evidence goes to its hub. There is no daemon, so whatever writes records also sees them off.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace postern::gateway::hub {

// Uploads while a run or a proxy lasts. On a gate that is not logged in it does nothing at all.
class Dispatch {
 public:
  // `say` is told if the hub refuses the log.
  Dispatch(const std::filesystem::path& state, std::function<void(const std::string&)> say);
  // Uploads once more, so the last record should be on disk by now. A container may end with the run, so it waits up to
  // two seconds before it leaves the rest to `upload_soon`.
  ~Dispatch();
  Dispatch(const Dispatch&) = delete;
  Dispatch& operator=(const Dispatch&) = delete;

 private:
  struct Work;

  std::unique_ptr<Work> work_;
};

// Has `postern audit upload --background` send what the log has now, unless one is waiting to do so already. It waits
// for nothing and never fails: what is not sent now goes with the next upload.
void upload_soon(const std::filesystem::path& state) noexcept;
// What that command does. While the hub is away, it tries for about a minute.
void upload_in_background(const std::filesystem::path& state);

// For a gate that is about to log out. Returns why the hub still lacks records, if it does.
std::optional<std::string> upload_before_leaving(const std::filesystem::path& state);

}  // namespace postern::gateway::hub
