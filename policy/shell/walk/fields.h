// From the expanded parts of a word to arguments: joining, and splitting at IFS.
#pragma once

#include <string>
#include <vector>

#include "policy/shell/effects.h"

namespace postern::policy::shell {

// A new trail for the same word as `word`. It forgets `earlier` if that is long, so no chain grows without end.
TrailPointer extend(const TrailPointer& word, std::string step, const TrailPointer& earlier);
// The start of `text`, for a step of a trail.
std::string shortened(std::string_view text);

Argument unknown_argument(TrailPointer trail, bool may_split = false);
void append(Argument& text, const Argument& more);

struct Segment {
  enum class Kind {
    quoted,
    written,   // Unquoted text: its wildcards are active.
    expanded,  // An unquoted value: it is split, too.
    gap,       // Between the items of `$@`. Its text joins them where nothing is split.
  };

  Kind kind = Kind::quoted;
  Argument value;
};
using Segments = std::vector<Segment>;

struct Field {
  Argument word;
  std::string pattern;  // The same in fnmatch's syntax.

  bool has_wildcard() const;
};

Field join_segments(const Segments& segments);
std::vector<Field> split_segments(const Segments& segments, const Argument& separators);

}  // namespace postern::policy::shell
