// A small project in /work, with files that a policy might guard.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policy/shell/judgement.h"

namespace postern::policy::shell {

class World final : public FileSystem {
 public:
  std::optional<std::string> link_target(const std::string& path) const override {
    return path == "/work/link" ? std::optional(".env") : std::nullopt;
  }
  bool is_folder(const std::string& path) const override { return entries(path).has_value(); }
  bool exists(const std::string& path) const override { return files_.contains(normal_path(path)) || is_folder(path); }

  std::optional<std::vector<FolderEntry>> entries(const std::string& folder) const override {
    const std::string prefix = normal_path(folder) == "/" ? "/" : normal_path(folder) + "/";
    std::vector<FolderEntry> found;
    for (const std::string& file : files_) {
      if (!file.starts_with(prefix)) continue;
      const std::size_t end = file.find('/', prefix.size());
      FolderEntry entry{file.substr(prefix.size(), end - prefix.size())};
      if (link_target(file)) entry.kind = FolderEntry::Kind::link;
      if (end != std::string::npos) entry.kind = FolderEntry::Kind::folder;
      if (found.empty() || found.back().name != entry.name) found.push_back(entry);
    }
    return found.empty() ? std::nullopt : std::optional(found);
  }

 private:
  std::set<std::string> files_{"/work/.env",
                               "/work/.git/HEAD",
                               "/work/README.md",
                               "/work/src/main.c",
                               "/work/secrets/key.pem",
                               "/work/config/prod.yaml",
                               "/work/docs/a.md",
                               "/work/config/dev.yaml",
                               "/work/link",
                               "/home/u/.ssh/id_ed25519"};
};

}  // namespace postern::policy::shell
