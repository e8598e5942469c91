#include "gateway/run/client_trust.h"

#include <array>
#include <cstdlib>
#include <system_error>

#include "gateway/proxy/tls/java_store.h"
#include "gateway/proxy/tls/trust.h"
#include "sandbox/os/thread.h"

namespace postern::gateway {
namespace {

// Each of these replaces a client's own list, so the file holds the system's authorities too.
constexpr auto bundle_variables = std::to_array(
    {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "npm_config_cafile",
     "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT", "NODE_EXTRA_CA_CERTS", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"});

ClientTrust::Provision prepare() {
  ClientTrust::Provision provision{.authority = std::make_shared<Authority>()};
  std::string bundle = provision.authority->certificate() + system_certificates();
  provision.files.push_back({"ca-bundle.jks", java_trust_store(bundle)});
  provision.files.push_back({"ca-bundle.pem", std::move(bundle)});
  provision.files.push_back({"ca.pem", provision.authority->certificate()});
  return provision;
}

std::filesystem::path new_temporary_folder() {
  std::string name = std::filesystem::temp_directory_path() / "postern-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), "cannot make " + name);
  return name;
}

}  // namespace

// It goes first, since of two options with one name the later counts.
void ClientTrust::Provision::add_java_option(std::vector<std::string>& environment) const {
  constexpr std::string_view start = "JAVA_TOOL_OPTIONS=";
  for (std::string& variable : environment) {
    if (variable.starts_with(start)) variable.insert(start.size(), java_option + " ");
  }
}

ClientTrust::ClientTrust() {
  const auto task = std::make_shared<std::packaged_task<Provision()>>(prepare);
  prepared_ = task->get_future();
  worker_ = sandbox::start_without_signals([task] { (*task)(); });
}

ClientTrust::~ClientTrust() {
  worker_.join();
  std::error_code ignored;
  if (!temporary_folder_.empty()) std::filesystem::remove_all(temporary_folder_, ignored);
}

ClientTrust::Provision ClientTrust::provide(const std::optional<std::string>& folder_inside) {
  Provision provision = prepared_.get();
  if (!folder_inside) temporary_folder_ = new_temporary_folder();
  const std::string folder = folder_inside.value_or(temporary_folder_.string());
  // Built with GnuTLS, as on Debian, wget reads none of the variables.
  provision.files.push_back({"wgetrc", "ca_certificate = " + folder + "/ca-bundle.pem\n"});
  provision.variables["SYSTEM_WGETRC"] = folder + "/wgetrc";
  for (sandbox::GivenFile& file : provision.files) file.path = folder + "/" + file.path;
  for (const char* name : bundle_variables) provision.variables[name] = folder + "/ca-bundle.pem";
  // Node parses this file at each start. It adds to Node's own list, which lacks only what `SSL_CERT_FILE` chose.
  if (std::getenv("SSL_CERT_FILE") == nullptr) provision.variables["NODE_EXTRA_CA_CERTS"] = folder + "/ca.pem";
  provision.java_option = "-Djavax.net.ssl.trustStore=" + folder + "/ca-bundle.jks";
  return provision;
}

}  // namespace postern::gateway
