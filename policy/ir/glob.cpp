#include "policy/ir/glob.h"

#include <optional>

#include "grammar/text/text.h"

namespace postern::policy {
namespace {

// Greedy matching that remembers only the latest `*` and the latest `**`. That is enough, because the earliest match
// of what lies between two `**` is never worse than a later one.
class PathMatcher {
 public:
  PathMatcher(std::string_view pattern, std::string_view path) : pattern_(pattern), path_(path) {}

  bool matches() {
    while (at_.pattern < pattern_.size() || at_.path < path_.size()) {
      if (globstar_ && globstar_->pattern == pattern_.size()) return true;
      if (!advance() && !backtrack()) return false;
    }
    return true;
  }

 private:
  struct Position {
    std::size_t pattern = 0;
    std::size_t path = 0;
  };

  bool advance() {
    const std::string_view rest = pattern_.substr(at_.pattern);
    if (rest.empty()) return false;
    const bool at_boundary = at_.path == path_.size() || path_[at_.path] == '/';
    if (rest.starts_with("/**") && (rest.size() == 3 || rest[3] == '/')) return at_boundary && start_globstar(3);
    if (rest.starts_with("**")) return start_globstar(2);
    if (rest[0] == '*') {
      ++at_.pattern;
      star_ = at_;
      return true;
    }
    if (rest[0] == '?' ? at_boundary : (at_.path == path_.size() || rest[0] != path_[at_.path])) return false;
    at_ = {at_.pattern + 1, rest[0] == '?' ? after_character(at_.path) : at_.path + 1};
    return true;
  }

  bool start_globstar(std::size_t length) {
    at_.pattern += length;
    globstar_ = at_;
    star_.reset();
    return true;
  }

  bool backtrack() {
    if (star_ && (star_->path == path_.size() || path_[star_->path] == '/')) star_.reset();
    std::optional<Position>& wildcard = star_ ? star_ : globstar_;
    if (!wildcard || wildcard->path == path_.size()) return false;
    wildcard->path = after_character(wildcard->path);
    at_ = *wildcard;
    return true;
  }

  std::size_t after_character(std::size_t offset) const {
    const bool is_wide = (path_[offset++] & 0xc0) == 0xc0;
    while (is_wide && offset < path_.size() && grammar::continues_character(path_[offset])) ++offset;
    return offset;
  }

  std::string_view pattern_;
  std::string_view path_;
  Position at_;
  std::optional<Position> star_;
  std::optional<Position> globstar_;
};

// Takes "/segment" off the front of `path`.
std::string_view take_segment(std::string_view& path) {
  const std::string_view segment = path.substr(0, path.find('/', 1));
  path.remove_prefix(segment.size());
  return segment;
}

}  // namespace

bool PathGlob::matches(std::string_view path) const { return PathMatcher(text_, path).matches(); }

bool PathGlob::may_match_inside(std::string_view folder) const {
  std::string_view pattern = text_;
  while (!folder.empty() && !pattern.empty()) {
    const std::string_view segment = take_segment(pattern);
    if (segment.find("**") != npos) return true;
    if (!PathMatcher(segment, take_segment(folder)).matches()) return false;
  }
  return !pattern.empty();
}

std::string_view PathGlob::fixed_prefix() const {
  const std::size_t wildcard = text_.find_first_of("*?");
  if (wildcard == npos) return text_;
  const std::size_t slash = text_.rfind('/', wildcard);
  return std::string_view(text_).substr(0, slash == npos ? 0 : slash);
}

bool TextGlob::matches(std::string_view subject) const {
  const std::string_view pattern = text_;
  const std::size_t first = pattern.find('*');
  if (first == npos) return subject == pattern;

  const std::size_t last = pattern.rfind('*');
  if (!subject.starts_with(pattern.substr(0, first))) return false;
  subject.remove_prefix(first);
  for (std::size_t star = first; star < last;) {
    const std::size_t next = pattern.find('*', star + 1);
    const std::string_view piece = pattern.substr(star + 1, next - star - 1);
    const std::size_t found = subject.find(piece);
    if (found == npos) return false;
    subject.remove_prefix(found + piece.size());
    star = next;
  }
  return subject.ends_with(pattern.substr(last + 1));
}

}  // namespace postern::policy
