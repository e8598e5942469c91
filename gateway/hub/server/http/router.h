// The hub's table of routes. It checks who calls before any handler runs, and the API's description is made from it.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gateway/hub/server/http/message.h"
#include "gateway/hub/server/http/metrics.h"
#include "gateway/hub/server/hub.h"

namespace postern::gateway::hub {

// Who may call a route. One role does not imply another.
enum class Access { anyone, gate, person, administrator, approver, auditor };

inline constexpr std::size_t no_body = 0;
inline constexpr std::size_t small_body = std::size_t{64} * 1024;

// It runs on a worker thread and may block.
using Handler = std::function<Response(const Request&, Hub&)>;

// Members' names with what they mean, for the API's description.
using Members = std::vector<std::pair<std::string, std::string>>;

struct Route {
  std::string method;
  std::string path;  // A segment such as {id} matches any one segment.
  Access access = Access::administrator;
  std::size_t max_body = no_body;
  std::string summary;
  Handler handler;
  Members query_members;
  Members body_members;
  Members answer_members;

  Route& with_query(Members members);
  Route& takes(Members members);
  Route& gives(Members members);
};

// Work that every replica does from time to time, on a thread of its own. What it throws is logged.
struct Chore {
  std::chrono::milliseconds interval{0};
  std::function<void(Hub&)> work;
};

class Router {
 public:
  // Finds who is signed in. It returns nothing for a stranger, and throws HttpError to refuse a forged request.
  using PersonFinder = std::function<std::optional<Person>(const Request&, Hub&)>;

  // The result is valid until the next call.
  Route& add(std::string method, std::string path, Access access, std::size_t max_body, std::string summary,
             Handler handler);
  void find_people_with(PersonFinder finder) { find_person_ = std::move(finder); }
  void every(std::chrono::milliseconds interval, std::function<void(Hub&)> work);
  Metrics& metrics() { return metrics_; }

  const std::vector<Route>& routes() const { return routes_; }
  const std::vector<Chore>& chores() const { return chores_; }

  // Reads the path and the query out of the request's head. Throws HttpError if no route takes it.
  const Route& match(Request& request) const;
  // Turns whatever is thrown into a response.
  Response answer(const Route& route, Request& request, Hub& hub) const;

 private:
  void admit(const Route& route, Request& request, Hub& hub) const;

  std::vector<Route> routes_;
  std::vector<Chore> chores_;
  PersonFinder find_person_;
  Metrics metrics_;
};

}  // namespace postern::gateway::hub
