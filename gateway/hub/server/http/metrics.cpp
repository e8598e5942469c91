#include "gateway/hub/server/http/metrics.h"

#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "gateway/hub/server/db/database.h"

namespace postern::gateway::hub {

Counter& Metrics::counter(std::string name, std::string help) {
  Counter& made = counters_.emplace_back(0);
  metrics_.push_back({.name = std::move(name), .help = std::move(help), .counter = &made});
  return made;
}

void Metrics::gauge(std::string name, std::string help, std::function<std::int64_t(Hub&)> read) {
  metrics_.push_back({std::move(name), std::move(help), std::move(read)});
}

std::string Metrics::text(Hub& hub) const {
  std::string lines;
  std::string_view last_family;
  bool has_database = true;
  for (const Metric& metric : metrics_) {
    if (metric.read && !has_database) continue;
    try {
      const std::string value = metric.read ? std::to_string(metric.read(hub)) : std::to_string(*metric.counter);
      const std::string_view family = std::string_view(metric.name).substr(0, metric.name.find('{'));
      if (std::exchange(last_family, family) != family) {
        lines +=
            fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family, metric.help, metric.read ? "gauge" : "counter");
      }
      lines += fmt::format("{} {}\n", metric.name, value);
    } catch (const DatabaseError& error) {
      if (!error.is_outage()) throw;
      has_database = false;
    }
  }
  return fmt::format("{0}# HELP {1} Whether this replica reaches the database\n# TYPE {1} gauge\n{1} {2:d}\n", lines,
                     "postern_hub_database_up", has_database);
}

}  // namespace postern::gateway::hub
