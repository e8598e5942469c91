#include "sandbox/container/kit.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>

namespace postern::sandbox::container {
namespace {

namespace fs = std::filesystem;

constexpr const char* loader_name = "loader";
constexpr const char* binary_name = "postern";

int add_library(dl_phdr_info* object, std::size_t /*size*/, void* files) {
  const fs::path path = object->dlpi_name;
  if (path.is_absolute()) {  // The binary and the kernel's own library have no path here.
    const bool is_loader = object->dlpi_addr == ::getauxval(AT_BASE);
    static_cast<std::vector<KitFile>*>(files)->push_back({is_loader ? loader_name : path.filename().string(), path});
  }
  return 0;
}

using SocketCall = int (*)(int, const sockaddr*, socklen_t);

Fd socket_at(const std::string& path, SocketCall call, std::string_view failure) {
  Fd socket(checked(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), failure));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  checked(call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), failure);
  return socket;
}

}  // namespace

std::vector<KitFile> kit_files() {
  std::vector<KitFile> files{{binary_name, fs::read_symlink("/proc/self/exe")}};
  ::dl_iterate_phdr(add_library, &files);
  return files;
}

std::vector<std::string> kit_words(const std::string& folder) {
  return {folder + "/" + loader_name, "--inhibit-cache", "--library-path", folder, folder + "/" + binary_name};
}

Fd open_door(const std::string& path) {
  constexpr std::string_view failure = "cannot make a socket for the container";
  Fd door = socket_at(path, ::bind, failure);
  checked(::listen(door.get(), 1), failure);
  return door;
}

Fd knock(const std::string& path) { return socket_at(path, ::connect, "cannot reach the gate"); }

}  // namespace postern::sandbox::container
