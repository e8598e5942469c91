// A run's own certificate authority, and the files and variables that make its command trust it.
#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "gateway/proxy/tls/authority.h"
#include "sandbox/confinement.h"
#include "sandbox/environment.h"

namespace postern::gateway {

class ClientTrust {
 public:
  // The work goes on in the background, beside the start of the sandbox.
  ClientTrust();
  ~ClientTrust();
  ClientTrust(const ClientTrust&) = delete;
  ClientTrust& operator=(const ClientTrust&) = delete;

  struct Provision {
    std::shared_ptr<Authority> authority;
    std::vector<sandbox::GivenFile> files;  // They hold no key.
    sandbox::Variables variables;
    std::string java_option;

    // Java has one variable for all of its options. `environment` holds each variable as NAME=VALUE.
    void add_java_option(std::vector<std::string>& environment) const;
  };
  // Call it once. Without a folder behind a wall, the files go into a temporary one, which lasts as long as this does.
  Provision provide(const std::optional<std::string>& folder_inside);

 private:
  std::future<Provision> prepared_;
  std::thread worker_;
  std::filesystem::path temporary_folder_;
};

}  // namespace postern::gateway
