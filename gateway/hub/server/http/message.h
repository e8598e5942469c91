// A request as a handler sees it, and its response.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "audit/note/key.h"
#include "gateway/proxy/wire/head.h"

namespace postern::gateway::hub {

// A handler throws it to answer {"error": message}. The message says what is wrong and what to do.
class HttpError : public std::runtime_error {
 public:
  HttpError(int status, const std::string& message) : std::runtime_error(message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

// A gate that is enrolled, is not revoked, and signed this request.
struct CallingGate {
  std::int64_t id = 0;
  std::string name;
  audit::VerifierKey key;            // Its log's key today.
  std::optional<std::string> owner;  // Of a CI gate.
};

enum class Role { administrator, approver, auditor };

std::string_view role_name(Role role);

struct Person {
  std::string handle;
  std::vector<Role> roles;

  bool is(Role role) const;
};

struct Request {
  Head head;
  std::string body;
  std::string peer;  // The client's IP address; behind a declared proxy, the one that the proxy names.
  std::string path;
  std::map<std::string, std::string, std::less<>> path_values;  // By the names in the route's path, decoded.
  std::map<std::string, std::string, std::less<>> query;        // Decoded.
  std::optional<CallingGate> gate;                              // Set on a route for gates.
  std::optional<Person> person;                                 // Set on a route for people.

  std::optional<std::string> query_value(std::string_view name) const;
  // These throw HttpError: 404 for the path, and 400 for the others.
  std::int64_t path_number(std::string_view name) const;
  std::optional<std::int64_t> query_number(std::string_view name) const;
  // The body, as one object of bounded depth with no repeated names. A handler may use `at` and `get` on it freely: the
  // router answers their exceptions with 400.
  nlohmann::json json() const;
};

struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
  std::vector<Header> headers;
  // For a long body, but not to a gate. It is called for each piece after `body`, once the last is sent, until it
  // returns an empty one. It must not hold a connection to the database between calls.
  std::function<std::string()> next_piece;
};

Response json_response(const nlohmann::json& value, int status = 200);
Response error_response(int status, const std::string& message);

}  // namespace postern::gateway::hub
