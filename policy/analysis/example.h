// Points of the analysis as questions that `postern check` takes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/analysis/space.h"
#include "policy/decide/decide.h"

namespace postern::policy::analysis {

struct Example {
  std::vector<std::string> words;  // A QUERY.
  bool workspace_in_home = false;  // It holds only where the workspace lies inside the home folder.

  // As a shell would need it. It is safe to print.
  std::string text() const;
  bool operator==(const Example&) const = default;
};

// The ways to ask about `point`, most natural first. Each may stand for other readings too, so ask before you tell.
std::vector<Example> examples_at(const Point& point, Subject subject, Space& space);

// The answer of `postern check` on a machine without links and programs. Nothing if it would refuse the query.
std::optional<Decision> check(const Policy& policy, const Example& example, Time now);

}  // namespace postern::policy::analysis
