#include "policy/editor/uri.h"

#include "policy/net/percent.h"

namespace postern::policy::editor {

std::optional<std::filesystem::path> path_of_uri(std::string_view uri) {
  const std::string_view scheme = uri.starts_with("file://localhost/") ? "file://localhost"
                                  : uri.starts_with("file://")         ? "file://"
                                                                       : "file:";
  if (!uri.starts_with(scheme) || !uri.substr(scheme.size()).starts_with('/')) return std::nullopt;
  const std::optional<std::string> path = percent_decoded(uri.substr(scheme.size()));
  if (!path || path->find('\0') != std::string::npos) return std::nullopt;
  return *path;
}

std::string uri_of_path(const std::filesystem::path& path) { return "file://" + percent_encoded_path(path.native()); }

}  // namespace postern::policy::editor
