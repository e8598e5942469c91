#include "sandbox/container/backend.h"

#include <fmt/core.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "sandbox/container/fresh.h"
#include "sandbox/container/running.h"

namespace postern::sandbox {
namespace {

// The engine would take some of the others for an option.
void require_name(std::string_view flag, const std::string& name) {
  constexpr std::size_t longest = 512;
  if (!name.empty() && name.size() <= longest && !name.starts_with('-') && grammar::printable(name) == name) return;
  throw grammar::BadValue(fmt::format("{} needs a name, and `{}` is not one", flag,
                                      grammar::printable(std::string_view(name).substr(0, longest))));
}

}  // namespace

std::unique_ptr<Backend> make_container(const Site& site) {
  if (site.options.container) {
    require_name("--container", *site.options.container);
    return container::visit_running(site, *site.options.container);
  }
  if (!site.options.image) {
    throw grammar::BadValue("the backend `container` needs an image",
                            "name one with --image IMAGE, or a running container with --container NAME");
  }
  require_name("--image", *site.options.image);
  return container::start_fresh(site, *site.options.image);
}

}  // namespace postern::sandbox
