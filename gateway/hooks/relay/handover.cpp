#include "gateway/hooks/relay/handover.h"

#include <stdexcept>

#include "gateway/hooks/relay/link.h"
#include "gateway/proxy/io/socket.h"
#include "gateway/proxy/proxy.h"
#include "policy/ir/names.h"
#include "sandbox/confinement.h"
#include "sandbox/os/io.h"
#include "sandbox/os/remote_files.h"

namespace postern::gateway {
namespace {

using Message = HookLink::Message;

sandbox::Fd connect_to_gate() {
  sandbox::Fd socket = tcp_socket(AF_INET);
  if (!socket || begin_connect(socket.get(), {policy::IpAddress::v4({127, 0, 0, 1}), sandbox::gate_port}) != 0 ||
      !sandbox::write_all(socket.get(), {&hook_mark, 1})) {
    throw std::runtime_error("the run's gate cannot be reached");
  }
  return socket;
}

}  // namespace

HookAnswer hand_to_gate(Agent agent, const std::string& input, const std::string& search_path,
                        std::chrono::seconds patience) {
  const sandbox::Fd socket = connect_to_gate();
  HookLink link(socket.get(), HookLink::Clock::now() + patience);
  if (link.receive() != Message{std::string(relay::version)}) {
    throw std::runtime_error("the hook and the run are different versions of Postern");
  }
  link.send({std::string(name_of(agent)), search_path, input});
  while (true) {
    const Message message = link.receive();
    if (const std::optional<Message> answer = sandbox::answer_file_question(message.at(0), message.at(1))) {
      link.send(*answer);
    } else if (const auto verdict = policy::named<policy::Verdict>(message[0])) {
      return {*verdict, message[1]};
    } else {
      throw std::runtime_error(message[1]);
    }
  }
}

}  // namespace postern::gateway
