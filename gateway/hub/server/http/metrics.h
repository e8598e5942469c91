// What /metrics shows. Metrics are added before the server starts; counting may then be done on any thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <vector>

namespace postern::gateway::hub {

class Hub;

using Counter = std::atomic<std::uint64_t>;

class Metrics {
 public:
  // `name` may end in labels, as in x_total{kind="a"}. Those of one family are added one after the other.
  Counter& counter(std::string name, std::string help);
  // Read at each scrape, and left out while the database is down.
  void gauge(std::string name, std::string help, std::function<std::int64_t(Hub&)> read);

  // In Prometheus's text format.
  std::string text(Hub& hub) const;

 private:
  struct Metric {
    std::string name;
    std::string help;
    std::function<std::int64_t(Hub&)> read;  // Of a gauge.
    const Counter* counter = nullptr;
  };

  std::deque<Counter> counters_;
  std::vector<Metric> metrics_;
};

}  // namespace postern::gateway::hub
