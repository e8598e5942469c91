// File patterns, cut into one step for each name, so that a single walk can follow them all. A trail only says where
// a verdict may change, and errs towards saying so.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "policy/decide/action.h"
#include "policy/ir/policy.h"

namespace postern::sandbox {

class Step {
 public:
  static Step exactly(std::string_view name) { return {name, std::string_view::npos}; }
  static Step matching(std::string_view glob) { return {glob, glob.find_first_of("*?")}; }

  const std::string& text() const { return glob_.text(); }
  bool is_literal() const { return head_ == std::string_view::npos; }
  bool is_any_depth() const { return !is_literal() && text() == "**"; }
  bool matches(std::string_view name) const;

 private:
  Step(std::string_view text, std::size_t head)
      : glob_(std::string(text)), head_(head), tail_(text.find_last_of("*?")) {}

  policy::PathGlob glob_;
  std::size_t head_;  // The first wildcard,
  std::size_t tail_;  // and the last.
};

// What a match can do to a path.
enum class Effect {
  hides,
  reveals,
  locks,
  unlocks,
  grants,
  marks,  // The defaults change here.
};

// How hard to hold on to a path that does not exist.
enum class Claim { none, if_folder_exists, always };

struct Trail {
  std::vector<Step> steps;  // From the root.
  Effect effect = Effect::marks;
  Claim claim = Claim::none;  // Only a trail without wildcards has one.
  const policy::Rule* rule = nullptr;
  bool lifts_rule = false;  // It is an exception that always holds, so its rule has no say where it ends.

  bool protects() const;  // Whether it comes from std:protected.
};

// A trail for each pattern that can change a verdict, and one to each of `landmarks`.
std::vector<Trail> lay_trails(std::span<const policy::Rule> rules, const policy::Roots& roots,
                              const std::vector<std::string>& landmarks);

// A place on a trail: the step that a folder's entries are matched against.
struct Cursor {
  const Trail* trail = nullptr;
  std::size_t at = 0;

  const Step& step() const { return trail->steps[at]; }
  auto operator<=>(const Cursor&) const = default;
};

// What one name does to the cursors of its folder.
struct Progress {
  std::vector<const Trail*> ended;
  std::vector<Cursor> advanced;

  // Notes that `cursor` has been reached.
  void reach(Cursor cursor);
};

// The cursors of one folder, arranged so that a name that matches nothing costs little.
class Frontier {
 public:
  explicit Frontier(std::vector<Cursor> cursors);

  // No trail with a wildcard goes on past a file.
  Progress advance(std::string_view name, bool is_file) const;
  // Whether std:protected looks for its names here.
  bool is_protected_level() const { return is_protected_level_; }

  const std::vector<Cursor>& literal() const { return literal_; }
  const std::vector<Cursor>& wild() const { return wild_; }
  const std::vector<Cursor>& any_depth() const { return any_depth_; }  // They also hold in every folder below.

 private:
  std::vector<Cursor> literal_;
  std::unordered_map<std::string_view, std::vector<Cursor>> literal_by_text_;
  std::vector<Cursor> wild_;
  std::vector<Cursor> last_wild_;  // Those of `wild_` that end their trail.
  std::vector<Cursor> any_depth_;
  bool is_protected_level_ = false;
};

}  // namespace postern::sandbox
