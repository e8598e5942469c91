#include "gateway/hub/server/http/router.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "gateway/hub/server/http/gate_call.h"
#include "gateway/hub/server/log.h"
#include "grammar/text/text.h"
#include "policy/net/url.h"

namespace postern::gateway::hub {
namespace {

using Segments = std::vector<std::string_view>;

bool is_placeholder(std::string_view segment) { return segment.starts_with('{'); }

// How many of the pattern's segments are literal, if it fits.
std::optional<std::size_t> fit(const Segments& pattern, const Segments& path) {
  if (pattern.size() != path.size()) return std::nullopt;
  std::size_t literals = 0;
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (is_placeholder(pattern[i])) continue;
    if (pattern[i] != path[i]) return std::nullopt;
    ++literals;
  }
  return literals;
}

std::vector<std::pair<std::string, std::string>> decoded(std::string_view form) {
  auto pairs = policy::decode_form(form);
  if (!pairs) throw HttpError(400, "the target has a broken escape");
  return std::move(*pairs);
}

void read_values(const Route& route, const Segments& path, std::string_view query, Request& request) {
  const Segments pattern = grammar::split(route.path, "/");
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (!is_placeholder(pattern[i])) continue;
    const auto pairs = decoded(fmt::format("value={}", path[i]));
    if (pairs.size() != 1) throw HttpError(400, "the path has a character that must be escaped");
    request.path_values.emplace(pattern[i].substr(1, pattern[i].size() - 2), pairs.front().second);
  }
  for (const auto& [name, value] : decoded(query)) {
    if (!request.query.emplace(name, value).second) throw HttpError(400, "the query repeats a name");
  }
}

std::optional<Role> role_for(Access access) {
  switch (access) {
    case Access::administrator: return Role::administrator;
    case Access::approver: return Role::approver;
    case Access::auditor: return Role::auditor;
    default: return std::nullopt;
  }
}

Response internal_error(const Route& route, const std::exception& error) {
  log_problem(fmt::format("{} {}: {}", route.method, route.path, error.what()));
  return error_response(500, "the hub failed; its log says why");
}

Response without_throwing(const Route& route, const std::function<Response()>& work) {
  try {
    return work();
  } catch (const HttpError& error) {
    return error_response(error.status(), error.what());
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();  // [json.exception.NAME] CAUSE
    return error_response(400, fmt::format("the body cannot be used: {:.200}", cause.substr(cause.find(' ') + 1)));
  } catch (const DatabaseError& error) {
    if (error.is_bad_value()) return error_response(400, "a value is out of range, or is not plain UTF-8 text");
    if (!error.is_outage()) return internal_error(route, error);
    log_problem(error.what());
    return error_response(503, "the hub cannot use its database just now; try again");
  } catch (const std::exception& error) {
    return internal_error(route, error);
  }
}

}  // namespace

Route& Route::with_query(Members members) {
  query_members = std::move(members);
  return *this;
}

Route& Route::takes(Members members) {
  body_members = std::move(members);
  return *this;
}

Route& Route::gives(Members members) {
  answer_members = std::move(members);
  return *this;
}

Route& Router::add(std::string method, std::string path, Access access, std::size_t max_body, std::string summary,
                   Handler handler) {
  return routes_.emplace_back(
      Route{std::move(method), std::move(path), access, max_body, std::move(summary), std::move(handler)});
}

void Router::every(std::chrono::milliseconds interval, std::function<void(Hub&)> work) {
  chores_.push_back({interval, std::move(work)});
}

const Route& Router::match(Request& request) const {
  const std::string_view target = request.head.target;
  if (!target.starts_with('/')) throw HttpError(400, "the target is not a path");
  const std::size_t mark = target.find('?');
  request.path = target.substr(0, mark);
  const Segments path = grammar::split(request.path, "/");
  const std::string method = request.head.method == "HEAD" ? "GET" : request.head.method;

  const Route* best = nullptr;
  std::optional<std::size_t> best_fit;
  bool is_known = false;
  for (const Route& route : routes_) {
    const std::optional<std::size_t> literals = fit(grammar::split(route.path, "/"), path);
    is_known = is_known || literals;
    if (route.method != method || literals <= best_fit) continue;
    best = &route;
    best_fit = literals;
  }
  if (!is_known) throw HttpError(404, "there is nothing here; /api/v1/openapi.json lists what there is");
  if (best == nullptr) throw HttpError(405, "this path does not take that method");
  read_values(*best, path, mark == std::string_view::npos ? "" : target.substr(mark + 1), request);
  return *best;
}

void Router::admit(const Route& route, Request& request, Hub& hub) const {
  if (route.access == Access::anyone) return;
  if (route.access == Access::gate) {
    if (!request.gate) throw HttpError(401, "this is only for gates; enrol one with `postern login`");
    return;
  }
  if (find_person_) request.person = find_person_(request, hub);
  if (!request.person) throw HttpError(401, "sign in first");
  if (const std::optional<Role> role = role_for(route.access); role && !request.person->is(*role)) {
    throw HttpError(403, fmt::format("only an {} may do this", role_name(*role)));
  }
}

Response Router::answer(const Route& route, Request& request, Hub& hub) const {
  const std::optional<GateCall> call = GateCall::of(request, hub.keys);
  Response response = without_throwing(route, [&] {
    if (call && route.access == Access::gate) request.gate = call->identify(hub.database);
    admit(route, request, hub);
    return route.handler(request, hub);
  });
  if (call) call->sign(response, hub.keys);
  return response;
}

}  // namespace postern::gateway::hub
