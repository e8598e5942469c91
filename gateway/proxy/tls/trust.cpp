#include "gateway/proxy/tls/trust.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>
#include <openssl/pem.h>

#include "audit/os/file.h"
#include "gateway/proxy/tls/openssl.h"
#include "policy/ir/setting.h"
#include "policy/net/added_ca.h"

namespace postern::gateway {
namespace {

constexpr std::size_t max_pem_file_size = std::size_t{16} * 1024 * 1024;

// Parsing the system's bundle takes about 100 ms, while a folder of hashed names is read one certificate at a time.
bool default_folder_is_enough() {
  if (std::getenv(X509_get_default_cert_file_env()) || std::getenv(X509_get_default_cert_dir_env())) return false;
  std::error_code missing;
  return std::ranges::any_of(std::filesystem::directory_iterator(X509_get_default_cert_dir(), missing),
                             [](const auto& entry) { return entry.path().extension() == ".0"; });
}

// As on a system that keeps its certificates elsewhere than the one where Postern was built.
bool lacks_default_places() {
  std::error_code error;
  return std::getenv(X509_get_default_cert_file_env()) == nullptr &&
         std::getenv(X509_get_default_cert_dir_env()) == nullptr &&
         !std::filesystem::exists(X509_get_default_cert_file(), error) &&
         !std::filesystem::exists(X509_get_default_cert_dir(), error);
}

void add_certificates(SSL_CTX* context, std::string_view pem) {
  const openssl::Owned<BIO> reader = openssl::reader_of(pem);
  while (const openssl::Owned<X509> certificate{PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr)}) {
    openssl::require(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate.get()) == 1);
  }
}

}  // namespace

std::string certificates_in(const std::string& file) {
  constexpr std::string_view first = "-----BEGIN CERTIFICATE-----";
  constexpr std::string_view last = "-----END CERTIFICATE-----";
  std::string text;
  audit::File::open_regular(file).read([&](std::string_view piece) {
    text += piece;
    if (text.size() > max_pem_file_size) throw std::runtime_error(file + " is over 16 MiB");
  });
  std::string certificates;
  for (std::size_t start = text.find(first); start != std::string::npos; start = text.find(first, start + 1)) {
    const std::size_t end = text.find("-----", start + first.size());
    if (end == std::string::npos || text.compare(end, last.size(), last) != 0) continue;
    certificates.append(text, start, end + last.size() - start).push_back('\n');
  }
  if (certificates.empty()) throw std::runtime_error(file + " holds no certificate in PEM form");
  return certificates;
}

std::string system_certificates() {
  const char* const named = std::getenv(X509_get_default_cert_file_env());
  // OpenSSL is linked in, so its own idea of the place is that of the system where Postern was built.
  for (const char* file : {named, X509_get_default_cert_file(), "/etc/ssl/certs/ca-certificates.crt",
                           "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}) {
    try {
      if (file) return certificates_in(file);
    } catch (const std::runtime_error&) {
      if (file == named) break;
    }
  }
  return {};
}

void UpstreamTrust::follow(const Rulebook& rulebook) {
  entries_ = rulebook.policies().back()->ir->settings().list(policy::Setting::network_ca);
  for (const auto& held : rulebook.policies()) {
    const std::vector<std::string>& listed = held->ir->settings().list(policy::Setting::network_ca);
    std::erase_if(entries_, [&](const std::string& entry) { return !std::ranges::binary_search(listed, entry); });
  }
  std::erase_if(entries_, [this](const std::string& entry) {
    const std::string file = policy::AddedCa::parse(entry).file;
    try {
      if (!certificates_.contains(file)) certificates_.emplace(file, certificates_in(file));
      return false;
    } catch (const std::runtime_error&) {
      return true;  // It has gone since the policy was checked, and adds nothing.
    }
  });
}

std::vector<std::string> UpstreamTrust::additions_for(const policy::Host& host) const {
  std::vector<std::string> files;
  for (const std::string& entry : entries_) {
    policy::AddedCa added = policy::AddedCa::parse(entry);
    if (added.covers(host)) files.push_back(std::move(added.file));
  }
  return files;
}

ssl_ctx_st* UpstreamTrust::context_with(const std::vector<std::string>& additions) {
  std::shared_ptr<SSL_CTX>& kept = contexts_[additions];
  if (kept) return kept.get();
  openssl::Owned<SSL_CTX> context = openssl::new_context(TLS_client_method());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  openssl::require((default_folder_is_enough() ? SSL_CTX_set_default_verify_dir(context.get())
                                               : SSL_CTX_set_default_verify_paths(context.get())) == 1);
  if (lacks_default_places()) add_certificates(context.get(), system_certificates());
  for (const std::string& file : additions) add_certificates(context.get(), certificates_.at(file));
  kept = std::move(context);
  return kept.get();
}

}  // namespace postern::gateway
