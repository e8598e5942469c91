// All that planning may ask of a machine.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace postern::sandbox {

enum class FileKind {
  missing,
  file,  // Anything that is neither a folder nor a link.
  folder,
  link,
  unknown,  // Its folder cannot be searched.
};

struct FolderEntry {
  std::string name;
  FileKind kind = FileKind::missing;
};

// Nothing if the folder cannot be listed.
using Listing = std::optional<std::vector<FolderEntry>>;

// No link lies on the way to a path that it is asked about.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  virtual FileKind kind_of(const std::string& path) const = 0;
  virtual Listing list(const std::string& folder) const = 0;
  virtual std::vector<Listing> list_each(std::span<const std::string> folders) const;
  virtual std::string link_target(const std::string& link) const = 0;
  // Nothing unless it is a regular file of at most 1 MiB that can be read.
  virtual std::optional<std::string> text_of(const std::string& file) const = 0;

  // The files that the user's environment adds to git's usual configuration.
  virtual std::vector<std::string> named_git_configs() const { return {}; }
  virtual std::optional<std::string> home_of(const std::string& /*user*/) const { return std::nullopt; }
};

struct Route {
  std::optional<std::string> end;  // It need not exist. Nothing if the links form a loop.
  std::vector<std::string> turns;  // Each link on the way, and each folder that was left by `..`.
};

// Where an absolute path leads.
Route follow(const Snapshot& snapshot, std::string_view path);

}  // namespace postern::sandbox
