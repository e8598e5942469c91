#include "sandbox/bubblewrap/program.h"

#include <fcntl.h>

#include <charconv>
#include <filesystem>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "sandbox/bubblewrap/diagnosis.h"
#include "sandbox/os/child.h"
#include "sandbox/os/io.h"

namespace postern::sandbox {
namespace {

namespace fs = std::filesystem;

std::optional<Version> leading_version(std::string_view text) {
  Version version;
  for (int* part : {&version.series, &version.release, &version.patch}) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), *part);
    if (error != std::errc()) return std::nullopt;
    text.remove_prefix(end - text.data());
    if (text.starts_with('.')) text.remove_prefix(1);
  }
  return version;
}

// The binary holds what `--version` prints, and reading it saves a process on every run. A wrapper must be asked.
std::optional<Version> version_of(const std::string& program) {
  if (const Fd file(::open(program.c_str(), O_RDONLY | O_CLOEXEC)); file) {
    const std::optional<Version> version = find_bubblewrap_version(content_of(file));
    if (version >= oldest_bubblewrap) return version;
  }
  return find_bubblewrap_version(Child({program, "--version"}, {}).output());
}

BubblewrapProgram require_recent(const std::string& program) {
  const std::optional<Version> version = version_of(program);
  if (version >= oldest_bubblewrap) return {program, *version};
  throw CannotStart(version ? fmt::format("{} is bubblewrap {}, which is too old to be safe", program, version->text())
                            : fmt::format("{} does not say which bubblewrap it is", program),
                    fmt::format("install bubblewrap {} or later, and put it first on PATH", oldest_bubblewrap.text()));
}

}  // namespace

std::string Version::text() const { return fmt::format("{}.{}.{}", series, release, patch); }

std::optional<Version> find_bubblewrap_version(std::string_view bytes) {
  constexpr std::string_view name = "bubblewrap ";
  for (std::size_t at = bytes.find(name); at != bytes.npos; at = bytes.find(name, at + 1)) {
    if (const std::optional<Version> version = leading_version(bytes.substr(at + name.size()))) return version;
  }
  return std::nullopt;
}

BubblewrapProgram find_bubblewrap(std::string_view search_path,
                                  const std::function<bool(const std::string&)>& could_be_planted) {
  std::string passed_over;
  for (const fs::path folder : grammar::split(search_path, ":")) {
    const fs::path named = folder / "bwrap";
    if (!folder.is_absolute() || ::access(named.c_str(), X_OK) != 0 || !fs::is_regular_file(named)) continue;
    if (!could_be_planted(named)) return require_recent(fs::canonical(named));
    passed_over = fmt::format(" (not counting {}, which a confined command could have written)", named.string());
  }
  throw CannotStart("there is no `bwrap` on PATH" + passed_over,
                    "install bubblewrap, as with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`");
}

BubblewrapProgram named_bubblewrap(const std::string& path) {
  if (::access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path)) return require_recent(fs::canonical(path));
  throw CannotStart(fmt::format("`sandbox.bwrap` names {}, which is not a program", path),
                    "install bubblewrap there, or correct the managed policy");
}

}  // namespace postern::sandbox
