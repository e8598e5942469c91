#include <gmock/gmock.h>

#include "gateway/run/backends.h"
#include "policy/compile/compile.h"

namespace postern::gateway {
namespace {

using policy::Layer;

// Returns the chosen backend, or why `named` is refused.
std::string choice_under(std::initializer_list<std::pair<Layer, const char*>> settings, const char* named) try {
  grammar::Diagnostics diagnostics;
  std::vector<policy::LayerText> layers;
  for (const auto& [layer, backend] : settings) {
    const policy::FileReader read = [text = std::string("set backend = ") + backend](const auto& path,
                                                                                     std::size_t /*limit*/) {
      return policy::FileContent{path, text};
    };
    layers.push_back(gather(layer, {std::string(name_of(layer))}, read, diagnostics));
  }
  return choose_backend(named, {}, Local::offered, *compile(layers, diagnostics)).name;
} catch (const grammar::BadValue& refusal) {
  return refusal.what();
}

TEST(BackendChoice, AFlagOverridesOnlyWhatTheUserOrTheProjectSets) {
  EXPECT_EQ(choice_under({{Layer::user, "microvm"}}, "local"), "local");
  EXPECT_EQ(choice_under({{Layer::managed, "container"}, {Layer::user, "microvm"}}, "container"), "container");
  for (const Layer lower : {Layer::user, Layer::project}) {
    for (const char* repeated : {"container", "microvm"}) {
      EXPECT_EQ(choice_under({{Layer::managed, "container"}, {lower, repeated}}, "local"),
                "managed:1 sets `backend = container`, which refuses the backend `local`");
    }
  }
}

}  // namespace
}  // namespace postern::gateway
