#include "sandbox/guest/guest.h"

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::sandbox {
namespace {

using Side = std::string SharedFolder::*;

std::optional<std::string> translate(const std::vector<SharedFolder>& shared, std::string_view path, Side from,
                                     Side to) {
  for (const SharedFolder& folder : shared) {
    if (const auto rest = policy::path_within(folder.*from, path)) return folder.*to + std::string(*rest);
  }
  return std::nullopt;
}

// In both files the first field is a name, and the third its number.
std::string without_agent(std::string_view table) {
  const std::string number = fmt::format(":{}:", agent_id);
  std::string kept;
  for (const std::string_view line : grammar::split(table, "\n")) {
    const std::size_t second_colon = line.find(':', line.find(':') + 1);
    const bool has_number = second_colon != line.npos && line.substr(second_colon).starts_with(number);
    if (!has_number && !line.starts_with("agent:")) kept.append(line).append("\n");
  }
  return kept;
}

}  // namespace

Guest Guest::of(const Site& site) {
  Guest guest{.shared = {{site.places.roots.workspace, guest_workspace}},
              .variables = guest_variables({}, site.options)};
  if (site.options.tools) guest.shared.push_back({*site.options.tools, guest_tools});
  return guest;
}

std::optional<std::string> Guest::to_guest(std::string_view host_path) const {
  return translate(shared, host_path, &SharedFolder::host, &SharedFolder::guest);
}

std::optional<std::string> Guest::to_host(std::string_view guest_path) const {
  return translate(shared, guest_path, &SharedFolder::guest, &SharedFolder::host);
}

Variables guest_variables(Variables image, const BackendOptions& options) {
  image.try_emplace("PATH", guest_search_path);
  image.try_emplace("LANG", "C.UTF-8");
  if (options.tools) image["PATH"] = fmt::format("{0}:{0}/bin:{1}", guest_tools, image["PATH"]);
  image["HOME"] = guest_home;
  image["USER"] = image["LOGNAME"] = options.user == GuestUser::root ? "root" : "agent";
  return image;
}

std::string passwd_with_agent(std::string_view passwd) {
  return without_agent(passwd) + fmt::format("agent:x:{0}:{0}:agent:{1}:/bin/sh\n", agent_id, guest_home);
}

std::string group_with_agent(std::string_view group) {
  return without_agent(group) + fmt::format("agent:x:{}:\n", agent_id);
}

std::string GuestFiles::on_host(const std::string& path) const {
  return guest_.to_host(path).value_or(guest_.system_root + path);
}

// The host's kernel would follow an absolute link from the host's root.
std::string GuestFiles::followed(const std::string& path) const try {
  return on_host(policy::follow_links(*this, path).back());
} catch (const grammar::BadValue&) {
  return {};
}

std::optional<std::string> GuestFiles::link_target(const std::string& path) const {
  return policy::real_file_system().link_target(on_host(path));
}

bool GuestFiles::is_program(const std::string& path) const {
  return policy::real_file_system().is_program(followed(path));
}

bool GuestFiles::is_folder(const std::string& path) const {
  return policy::real_file_system().is_folder(followed(path));
}

bool GuestFiles::exists(const std::string& path) const { return policy::real_file_system().exists(followed(path)); }

std::optional<std::vector<policy::FolderEntry>> GuestFiles::entries(const std::string& folder) const {
  return policy::real_file_system().entries(followed(folder));
}

}  // namespace postern::sandbox
