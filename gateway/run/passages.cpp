#include "gateway/run/passages.h"

#include "grammar/text/diagnostic.h"

namespace postern::gateway {

Passages::Passages(Enclosure& enclosure, const policy::Policy& policy, const std::vector<PublishedPort>& published) {
  if (!enclosure.has_wall()) {
    if (published.empty()) return;
    throw grammar::BadValue("--publish needs a sandbox, and this command runs without one",
                            "leave the flag out: the command's ports are the host's already");
  }
  sandbox::Confinement& confinement = enclosure.confinement();
  plan_ = CapturePlan::of(policy, inside_ports(published));
  if (!plan_.ports.empty()) sockets_ = confinement.bind_ports(plan_.ports);
  if (!published.empty()) {
    publisher_.emplace(published, [&confinement](int family) { return confinement.open_socket(family); });
  }
}

std::unique_ptr<Capture> Passages::capture(Capture::Deliver deliver) {
  return sockets_.resolver ? std::make_unique<Capture>(plan_, std::move(sockets_), std::move(deliver)) : nullptr;
}

std::vector<std::string> Passages::notices() const {
  return publisher_ ? publisher_->notices() : std::vector<std::string>();
}

}  // namespace postern::gateway
