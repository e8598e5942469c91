#include "sandbox/plan/survey.h"

#include <algorithm>
#include <map>
#include <set>

#include "sandbox/plan/trail.h"

namespace postern::sandbox {
namespace {

// With one more name, a path inside a longer folder could be too long to cover.
constexpr std::size_t max_folder_length = 3800;
constexpr std::ptrdiff_t folders_at_once = 4096;

bool tightens(Effect effect) { return effect == Effect::hides || effect == Effect::locks; }

bool can_change(Effect effect, const Ruling& ruling) {
  switch (effect) {
    case Effect::hides: return ruling.ceiling != Exposure::hidden;
    case Effect::reveals: return ruling.ceiling == Exposure::hidden;
    case Effect::locks: return ruling.ceiling == Exposure::writable;
    case Effect::unlocks: return ruling.ceiling == Exposure::read_only;
    case Effect::grants: return ruling.ceiling == Exposure::writable && !ruling.writable;
    case Effect::marks: break;
  }
  return true;
}

struct Spot {
  std::string name;  // As the patterns see it.
  std::string path;  // Where it is.
  FileKind kind = FileKind::folder;
  Ruling ruling;
  bool closes = false;  // A rule makes it stricter than its folder.
  std::vector<std::string> turns;
};

struct Visit {
  Spot spot;
  const Frontier* frontier = nullptr;
  bool needs_listing = false;
};

// Whether one of `cursors` could change something in `spot`; with `only_tighter`, for the stricter.
bool any_matters(const std::vector<Cursor>& cursors, const Spot& spot, bool only_tighter = false) {
  return std::ranges::any_of(cursors, [&](const Cursor& cursor) {
    const Trail& trail = *cursor.trail;
    if (only_tighter && !tightens(trail.effect)) return false;
    // A named grant may end in a link, which the user must hear of.
    return can_change(trail.effect, spot.ruling) || (trail.effect == Effect::grants && trail.claim != Claim::none);
  });
}

// Keeps std:protected out of its exceptions, and out of a link that only its `*` matches, which would be pinned.
void drop_idle_cursors(Progress& progress, FileKind kind) {
  const bool lifted = std::ranges::any_of(progress.ended, &Trail::lifts_rule);
  if (!lifted && kind != FileKind::link) return;
  std::erase_if(progress.advanced, [&](const Cursor& cursor) {
    return cursor.trail->protects() && (lifted || !cursor.trail->steps[cursor.at - 1].is_literal());
  });
}

class Walk {
 public:
  Walk(const Judge& judge, const Snapshot& snapshot, const MountPlan& layout)
      : judge_(judge), snapshot_(snapshot), layout_(layout) {}

  Survey run(const std::vector<Trail>& trails) && {
    Progress start;
    for (const Trail& trail : trails) start.reach({&trail, 0});
    const Spot root{.ruling = judge_.rule_on("")};
    found_.points[""] = {FileKind::folder};
    plan_visit(root, start.advanced);
    while (!waiting_.empty()) explore_some();
    return std::move(found_);
  }

 private:
  FileKind kind_of(const std::string& path) const {
    if (!layout_.is_private(path)) return snapshot_.kind_of(path);
    const bool exists =
        std::ranges::count(private_folders, path) != 0 || !entries_inside(layout_.imports, path).empty();
    return exists ? FileKind::folder : FileKind::missing;
  }

  bool needs_listing(const Spot& folder, const Frontier& frontier) const {
    const bool searches = frontier.is_protected_level() || any_matters(frontier.wild(), folder) ||
                          any_matters(frontier.any_depth(), folder);
    return folder.kind == FileKind::folder && (searches || folder.closes) && !layout_.is_private(folder.path);
  }

  // Folders are listed many at a time. The deepest go first, which bounds how many wait.
  void explore_some() {
    const auto first = waiting_.end() - std::min(std::ssize(waiting_), folders_at_once);
    const std::vector<Visit> visits(std::make_move_iterator(first), std::make_move_iterator(waiting_.end()));
    waiting_.erase(first, waiting_.end());

    const auto can_list = [](const Visit& visit) {
      return visit.needs_listing && visit.spot.path.size() <= max_folder_length;
    };
    std::vector<std::string> paths;
    for (const Visit& visit : visits) {
      if (can_list(visit)) paths.push_back(visit.spot.path);
    }
    std::vector<Listing> listings = snapshot_.list_each(paths);
    auto listing = listings.begin();
    for (const Visit& visit : visits) {
      Listing entries = can_list(visit) ? std::move(*listing++) : std::nullopt;
      if (visit.needs_listing && !entries) note_unlisted(visit.spot, *visit.frontier);
      explore(visit.spot, *visit.frontier, std::move(entries));
    }
  }

  void plan_visit(const Spot& spot, const std::vector<Cursor>& cursors) {
    const Frontier& frontier = frontiers_.try_emplace(cursors, cursors).first->second;
    waiting_.push_back({spot, &frontier, needs_listing(spot, frontier)});
  }

  void note_unlisted(const Spot& folder, const Frontier& frontier) {
    if (any_matters(frontier.wild(), folder, true) || any_matters(frontier.any_depth(), folder, true)) {
      found_.unlisted.insert(folder.path);
    }
  }

  void note_sign(const Spot& folder, std::string_view name) {
    if (name == ".git" || name == "HEAD") found_.git_signs.insert(child_of(folder.path, name));
    if (name == "yarn.lock") found_.uses_yarn = true;
  }

  void explore(const Spot& folder, const Frontier& frontier, Listing entries) {
    // A listing answers for every name but the claimed ones, which count even when missing.
    std::set<std::string_view> sought;
    for (const Cursor& cursor : frontier.literal()) {
      if (!entries || cursor.trail->claim != Claim::none) sought.insert(cursor.step().text());
    }
    for (const auto& [name, kind] : std::move(entries).value_or(std::vector<FolderEntry>())) {
      // A folder may show its names and yet not let them be reached.
      const bool is_out_of_reach =
          sought.erase(name) > 0 && snapshot_.kind_of(child_of(folder.path, name)) == FileKind::unknown;
      if (frontier.is_protected_level()) note_sign(folder, name);
      consider(folder, frontier, name, is_out_of_reach ? FileKind::unknown : kind);
    }
    for (const auto name : sought) {
      consider(folder, frontier, name,
               folder.kind == FileKind::folder ? kind_of(child_of(folder.path, name)) : FileKind::missing);
    }
  }

  void consider(const Spot& folder, const Frontier& frontier, std::string_view name, FileKind kind) {
    Progress progress = frontier.advance(name, kind == FileKind::file);
    drop_idle_cursors(progress, kind);
    const bool goes_on = (kind == FileKind::folder && any_matters(frontier.any_depth(), folder)) ||
                         (kind == FileKind::link && folder.closes) || kind == FileKind::unknown;
    if (progress.ended.empty() && progress.advanced.empty() && !goes_on) return;

    Spot spot{child_of(folder.name, name), child_of(folder.path, name), kind, folder.ruling, false, folder.turns};
    if (spot.path == "/proc") return;
    if (layout_.is_private(spot.path)) spot.kind = kind_of(spot.path);
    if (spot.kind == FileKind::unknown) {
      if (folder.ruling.ceiling != Exposure::hidden) found_.unsearched.insert(folder.path);
      return;
    }
    if (!progress.ended.empty()) arrive(folder, spot, progress);
    if (spot.kind == FileKind::link) {
      cross(folder, std::move(spot), frontier, std::move(progress));
    } else {
      descend(spot, std::move(progress.advanced), frontier.any_depth());
    }
  }

  void arrive(const Spot& folder, Spot& spot, const Progress& progress) {
    spot.ruling = judge_.rule_on(spot.name);
    spot.closes = spot.ruling.ceiling < folder.ruling.ceiling;
    const bool claimed = std::ranges::any_of(progress.ended, [&](const Trail* trail) {
      return trail->claim == Claim::always ||
             (trail->claim == Claim::if_folder_exists && folder.kind != FileKind::missing);
    });
    note(spot, claimed);
  }

  void note(const Spot& spot, bool claimed) {
    Point& point = found_.points[spot.path];
    point = {spot.kind, point.claimed || claimed};
  }

  void descend(const Spot& spot, std::vector<Cursor> cursors, const std::vector<Cursor>& carried) {
    if (spot.kind == FileKind::folder) {
      cursors.insert(cursors.end(), carried.begin(), carried.end());
    } else {
      std::erase_if(cursors, [](const Cursor& cursor) { return cursor.trail->claim == Claim::none; });
    }
    if (!spot.closes && !any_matters(cursors, spot)) return;
    plan_visit(spot, cursors);
  }

  // Goes through a link that a rule names. A `**` does not name one, which keeps the walk finite and at home.
  void cross(const Spot& folder, Spot spot, const Frontier& frontier, Progress progress) {
    const bool closed = spot.closes || (folder.closes && spot.ruling.ceiling != Exposure::writable);
    const bool guarded = closed || any_matters(progress.advanced, spot, true);
    const auto grants = [](const Trail* trail) { return trail->effect == Effect::grants; };
    const bool granted =
        std::ranges::any_of(progress.ended, grants) || std::ranges::any_of(progress.advanced, grants, &Cursor::trail);
    if (!guarded && !granted) return;

    const Route route = follow(snapshot_, spot.path);
    if (guarded) found_.turns.insert(route.turns.begin(), route.turns.end());
    if (!route.end || (!granted && layout_.is_private(*route.end))) return;
    spot.turns.insert(spot.turns.end(), route.turns.begin(), route.turns.end());
    found_.aliases[*route.end].push_back({spot.name, spot.turns, granted});
    if (layout_.is_private(*route.end)) return;

    spot.path = *route.end;
    spot.kind = kind_of(spot.path);
    note(spot, closed || !progress.ended.empty());
    std::vector<Cursor> exceptions = frontier.any_depth();
    std::erase_if(exceptions, [](const Cursor& cursor) {
      return cursor.trail->effect != Effect::reveals && cursor.trail->effect != Effect::unlocks;
    });
    descend(spot, std::move(progress.advanced), exceptions);
  }

  const Judge& judge_;
  const Snapshot& snapshot_;
  const MountPlan& layout_;
  Survey found_;
  std::vector<Visit> waiting_;
  std::map<std::vector<Cursor>, Frontier> frontiers_;  // Most folders have the same cursors as their siblings.
};

}  // namespace

Survey survey(const Judge& judge, const Snapshot& snapshot, const MountPlan& layout) {
  std::vector<std::string> landmarks(layout.imports.begin(), layout.imports.end());
  landmarks.insert(landmarks.end(), private_folders.begin(), private_folders.end());
  landmarks.emplace_back(judge.roots().folder(policy::Anchor::workspace));
  landmarks.emplace_back(judge.roots().folder(policy::Anchor::home));
  return Walk(judge, snapshot, layout).run(lay_trails(judge.policy().rules(), judge.roots(), landmarks));
}

Survey survey_protected(const Judge& judge, const Snapshot& snapshot, const MountPlan& layout) {
  const auto& rules = judge.policy().rules();
  const auto rule = std::ranges::find_if(rules, is_std_protected);
  if (rule == rules.end()) return {};
  return Walk(judge, snapshot, layout).run(lay_trails({rule, 1}, judge.roots(), {}));
}

}  // namespace postern::sandbox
