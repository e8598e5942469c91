// Walks shell text into what it would do, without running anything. The walk knows nothing of rules.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/shell/argument.h"
#include "policy/shell/judgement.h"

namespace postern::policy::shell {

// A chain, so that adding a step costs the same however long it is.
struct Trail {
  std::string_view word;  // A view into the question's text.
  std::string step;       // Such as "$f is .env". Empty if the word stands as it was written.
  std::shared_ptr<const Trail> earlier;
};

// `argument` with one more step on its trail.
inline Argument with_step(Argument argument, std::string step) {
  const std::string_view word = argument.trail ? argument.trail->word : std::string_view();
  argument.trail = std::make_shared<const Trail>(Trail{word, std::move(step), std::move(argument.trail)});
  return argument;
}

struct FileEffect {
  Access access = Access::read;
  // Absolute and normal: as it was named, then where its links lead. A path with an unknown part stands alone, and
  // starts with `unknown_text` if even its folder is unknown.
  std::vector<std::string> paths;
  std::string doubt;      // If the text only may do this, why: "`tool` is given its name".
  std::string exclusion;  // The words that would leave this file out of a recursive command.
  std::shared_ptr<const Trail> trail;
};

struct ExecEffect {
  std::span<const Argument> words;
  std::vector<std::string> paths;  // As in ExecAction.
};

class EffectSink {
 public:
  virtual ~EffectSink() = default;

  virtual void touch(const FileEffect& effect) = 0;
  // For programs and built-ins alike, and for a wrapper as well as for what it starts.
  virtual void start(const ExecEffect& effect) = 0;
  // The words of a pipeline of several commands, with a `|` between the commands.
  virtual void pipe(std::span<const Argument> words) = 0;
  // Anything may happen here: the text does not parse, is past a limit, or runs text that is unknown.
  virtual void lose_track(const std::string& reason, const std::shared_ptr<const Trail>& trail) = 0;

  // Whether anything inside `folder` could get a stricter verdict than the folder itself. If not, a descent need not
  // go in. `folder` is absolute and has no unknown part.
  virtual bool cares_inside(Access access, const std::string& folder) = 0;
  // Whether the verdict on `path` is anything but allow. A descent may ask before it builds an effect for an entry.
  virtual bool minds(Access access, const std::string& path) = 0;
  // Nothing can change the answer any more, so the walk may stop.
  virtual bool is_settled() const = 0;
};

void walk(const Question& question, const Surroundings& surroundings, EffectSink& sink);

}  // namespace postern::policy::shell
