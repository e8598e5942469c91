#include "policy/load/hub_layer.h"

#include <string_view>
#include <vector>

namespace postern::policy {
namespace {

namespace fs = std::filesystem;

const std::string root = "hub:/";
const std::string roster_name = "hub:people";  // No include can spell it.

}  // namespace

LayerText gather_hub(const HubText& text, grammar::Diagnostics& diagnostics) {
  const FileReader read = [&](const fs::path& path, std::size_t limit) {
    if (path == roster_name) return FileContent{roster_name, text.roster};
    const std::string& written = path.native();
    const std::string name = fs::path(written.substr(written.starts_with(root) ? root.size() : 0)).lexically_normal();
    return FileContent{root + name, text.read(name, limit)};
  };
  std::vector<fs::path> files;
  if (!text.roster.empty()) files.emplace_back(roster_name);
  if (!text.entry.empty()) files.emplace_back(root + text.entry);
  return gather(Layer::hub, files, read, diagnostics);
}

}  // namespace postern::policy
