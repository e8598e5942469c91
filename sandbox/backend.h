// One kind of wall. A backend is a class that implements this, and a line in gateway/run/backends.cpp.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "policy/load/load.h"
#include "sandbox/confinement.h"

namespace postern::sandbox {

class FileWall;
struct Guest;

enum class GuestUser { agent, root };

// What the user asked for. A backend is given only those that its line in the registry lists.
struct BackendOptions {
  std::optional<std::string> image;
  std::optional<std::string> container;
  std::optional<GuestUser> user;
  std::optional<unsigned> cpus;
  std::optional<std::uint64_t> memory_mib;
  std::optional<std::string> tools;  // A folder of the host: absolute, and free of links.
};

// All that a backend is made from. What it refers to outlives the backend.
struct Site {
  const policy::Places& places;
  const policy::Loaded& loaded;
  BackendOptions options;
  policy::Time time;
  policy::Fields fields;    // It holds `agent`.
  std::string search_path;  // The host's PATH.
  // Whether a repository or a command could have had a hand in the file at this path, or in a link on the way.
  std::function<bool(const std::string&)> could_be_planted;
};

// The constructor takes a Site, starts the wall in the background, and throws grammar::BadValue if a part is missing.
// It is called on the main thread, which outlives it.
class Backend {
 public:
  virtual ~Backend() = default;

  // What makes the wall, in words, such as "bubblewrap 0.12.0 (/usr/bin/bwrap)".
  virtual std::string program() const = 0;
  // Call it once, in place of the confinement's own.
  virtual Listeners await_ready() { return confinement().await_ready(); }
  // Take it after `await_ready`, which may start the wall again.
  virtual Confinement& confinement() = 0;
  // Kills all that still runs, and returns once that is gone. Only `files` may be used afterwards.
  virtual void close() = 0;

  // Null if no mounts enforce the file rules.
  virtual FileWall* files() { return nullptr; }

  // The rest is known once the wall is ready.

  // Null if the command sees the host's own paths and gets its variables.
  virtual const Guest* guest() const { return nullptr; }
  // The words that start Postern's own binary behind the wall.
  virtual std::vector<std::string> own_program() const = 0;
  // Lines for the user, safe to print. Those of `files` are not among them.
  virtual std::vector<std::string> warnings() const { return {}; }
};

}  // namespace postern::sandbox
