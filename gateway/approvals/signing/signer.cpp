#include "gateway/approvals/signing/signer.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/core.h>

#include "audit/approval/signed_text.h"
#include "audit/approval/ssh_signature.h"
#include "gateway/approvals/program.h"
#include "grammar/text/diagnostic.h"
#include "sandbox/os/fd.h"

namespace postern::gateway {
namespace {

namespace fs = std::filesystem;
using grammar::BadValue;

// Not from PATH, which may lead into a folder that an agent can write.
std::string find_ssh_keygen() {
  for (const char* folder : {"/usr/bin", "/usr/local/bin", "/bin", "/run/current-system/sw/bin"}) {
    std::string program = fmt::format("{}/ssh-keygen", folder);
    if (::access(program.c_str(), X_OK) == 0) return program;
  }
  throw BadValue("signing needs ssh-keygen, which is not in /usr/bin", "install OpenSSH's client");
}

std::string sign(const std::string& key_file, const std::string& public_key, const std::string& text) {
  ProgramCall call{
      .words = {find_ssh_keygen(), "-q", "-Y", "sign", "-n", std::string(audit::signature_namespace), "-f", key_file},
      .input = text,
      .extra_file = public_key + "\n"};
  // Since its input is not the terminal, it would otherwise look for a window to ask in.
  const sandbox::Fd terminal(::open("/dev/tty", O_RDONLY | O_CLOEXEC));
  if (terminal) call.added_variables = {"SSH_ASKPASS_REQUIRE=never"};
  return run_program(std::move(call));
}

std::optional<std::string> find_key_file(const std::string& key) {
  const char* home = std::getenv("HOME");
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(fs::path(home != nullptr ? home : "/") / ".ssh", unreadable)) {
    if (entry.path().extension() != ".pub" || !entry.is_regular_file(unreadable)) continue;
    std::ifstream file(entry.path());
    if (std::string line; std::getline(file, line) && line.starts_with(key)) return entry.path();
  }
  return std::nullopt;
}

std::string sign_with_agent(const Person& person, const std::string& text) try {
  return sign(extra_file_path, person.key, text);
} catch (const BadValue&) {
  throw;
} catch (const std::runtime_error&) {
  throw BadValue(fmt::format("the key of {} is not in ~/.ssh, and no ssh-agent signed with it", person.name),
                 "name its file with `--key FILE`");
}

}  // namespace

std::string sign_with_file(const std::string& key_file, const std::string& text) { return sign(key_file, {}, text); }

std::string sign_as(const Person& person, const std::optional<std::string>& key_file, const std::string& text) {
  if (person.key.empty()) throw BadValue(fmt::format("the policy gives no key for {}", person.name));
  const std::optional<std::string> file = key_file ? key_file : find_key_file(person.key);
  std::string signature = file ? sign_with_file(*file, text) : sign_with_agent(person, text);
  if (audit::ssh_signer(signature, audit::signature_namespace, text) != person.key) {
    throw BadValue(fmt::format("that is not the key that the policy gives for {}", person.name));
  }
  return signature;
}

std::string sign_as_any(const std::vector<Person>& keys, const std::optional<std::string>& key_file,
                        const std::string& text) {
  if (key_file && keys.size() > 1) {
    std::string signature = sign_with_file(*key_file, text);
    const std::string key = audit::ssh_signer(signature, audit::signature_namespace, text).value_or("");
    if (std::ranges::count(keys, key, &Person::key) > 0) return signature;
    throw BadValue(fmt::format("that is none of the keys that the policy gives for {}", keys.front().name));
  }
  for (std::size_t i = 0; i + 1 < keys.size(); ++i) {
    try {
      return sign_as(keys[i], key_file, text);
    } catch (const BadValue&) {
      continue;
    }
  }
  return sign_as(keys.back(), key_file, text);
}

}  // namespace postern::gateway
