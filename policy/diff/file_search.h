// Looks for a change of verdict that one edit of a file rule causes, without weighing it against every other pattern.
//
// Patterns that match at any depth can all meet in one path, so each is a neighbour of all. But only the edit's own
// patterns and those that grant are needed to rule a change out. Any other can only make a verdict stricter: on the
// looser side that hides a change, and on the stricter side it causes one only if it was edited too, and then it has
// a search of its own. So the others join only once they have spoilt an example.
#pragma once

#include "policy/analysis/search.h"
#include "policy/diff/edits.h"

namespace postern::policy::diff {

// As Search::find, for a question whether a verdict falls. `Status::none` proves only that this edit causes no fall.
analysis::Witness find_among_files(analysis::Search& search, const Edit& edit, const analysis::Region& region,
                                   analysis::Question question, analysis::Budget& budget);

}  // namespace postern::policy::diff
