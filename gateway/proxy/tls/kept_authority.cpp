#include "gateway/proxy/tls/kept_authority.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/core.h>

#include "audit/os/file.h"
#include "grammar/text/text.h"

namespace postern::gateway {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view first_line = "postern proxy-ca 1";

std::shared_ptr<Authority> read_authority(const fs::path& path) {
  const audit::File file = audit::File::open_regular(path);
  struct stat status{};
  if (::fstat(file.fd(), &status) != 0) file.fail("inspect");
  const std::string text = file.read_small();
  try {
    if (status.st_uid != ::geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
      throw std::runtime_error("other users have access to it");
    }
    if (text.substr(0, text.find_first_of("\r\n")) != first_line) {
      throw std::runtime_error(
          fmt::format("it does not begin with `{}`, so a later version may have made it", first_line));
    }
    return std::make_shared<Authority>(text);
  } catch (const std::runtime_error& problem) {
    throw std::runtime_error(
        fmt::format("cannot use the proxy's certificate authority in {}: {}\n"
                    "Remove the file to get a new one, which clients must then be told to trust.",
                    grammar::printable(path.string()), problem.what()));
  }
}

}  // namespace

KeptAuthority KeptAuthority::in(const fs::path& state) {
  if (fs::create_directories(state)) fs::permissions(state, fs::perms::owner_all);
  const fs::path folder = fs::absolute(state) / "proxy";
  if (fs::create_directory(folder)) fs::permissions(folder, fs::perms::owner_all);
  // Proxies that start together must end up with the same one.
  const audit::File lock(folder, O_RDONLY | O_DIRECTORY);
  lock.lock(LOCK_EX);

  const fs::path key_file = folder / "ca.key";
  if (!fs::exists(key_file)) {
    audit::replace_file(key_file, fmt::format("{}\n{}", first_line, Authority().secret_text()), S_IRUSR | S_IWUSR);
    lock.sync();
  }
  KeptAuthority kept{read_authority(key_file), folder / "ca.pem"};
  const std::string certificate = kept.authority->certificate();
  if (!fs::exists(kept.certificate_file) ||
      audit::File::open_regular(kept.certificate_file).read_small() != certificate) {
    audit::replace_file(kept.certificate_file, certificate, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
  }
  return kept;
}

}  // namespace postern::gateway
