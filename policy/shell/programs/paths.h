// Paths and patterns as programs treat them. All of them may have unknown parts.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/shell/programs/machine.h"

namespace postern::policy::shell::programs {

// `path` as seen from outside `folder`. An absolute one stays as it is.
Argument from_folder(const Argument& folder, const Argument& path);
// `folder/name`, with the trail of `folder`.
Argument inside(const Argument& folder, std::string_view name);
// Any file below `folder`.
Argument anything_in(const Argument& folder);
std::string base_name(std::string_view path);
std::string_view without_leading_dot(std::string_view path);
// What follows `start`, if the word starts so.
std::optional<Argument> after_prefix(const Argument& word, std::string_view start);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// Nothing unless all of the word is a number.
std::optional<int> number_in(const Argument& word);
bool is_assignment(std::string_view word);

// Whether `command` is cheap enough to be followed once for each of so many items.
bool can_repeat(std::span<const Argument> command, std::size_t times);

// fnmatch(3). A pattern with an unknown part is never sure to match, and always may.
bool surely_matches(const Argument& pattern, std::string_view text, int flags = 0);
bool may_match(const Argument& pattern, std::string_view text, int flags = 0);
// Whether `path`, or what follows one of its slashes, is sure to match.
bool tail_matches(const Argument& pattern, std::string_view path, int flags = 0);
// A shell word for the pattern `before` + `name` + `after`, in which `name` matches only itself.
std::string pattern_word(std::string_view name, std::string_view before = {}, std::string_view after = {});

// A descent that neither enters nor takes what `leaves_out`.
Descent leaving_out(const std::function<bool(const TreeEntry&)>& leaves_out);

// The machine as a program sees it after it has changed its own folder.
class InFolder final : public Machine {
 public:
  InFolder(Machine& outer, Argument folder) : outer_(outer), folder_(std::move(folder)) {}

  void read(const Argument& path) override { outer_.read(at(path)); }
  void write(const Argument& path, Links links) override { outer_.write(at(path), links); }
  void read_tree(const Argument& path, const Descent& descent) override { outer_.read_tree(at(path), descent); }
  void write_tree(const Argument& path, const Descent& descent) override { outer_.write_tree(at(path), descent); }
  void copy_tree(const Argument& from, const Argument& to, const Descent& descent) override {
    outer_.copy_tree(at(from), at(to), descent);
  }
  void make_folder(const Argument& path) override { outer_.make_folder(at(path)); }
  void make_link(const Argument& path, const Argument& target) override { outer_.make_link(at(path), target); }
  bool is_folder(const Argument& path) override { return outer_.is_folder(at(path)); }
  // The outer machine's names would be wrong in here.
  std::optional<std::vector<Argument>> list(const Argument& /*path*/, const Descent& /*descent*/) override {
    return std::nullopt;
  }
  Argument repository_top(const Argument& folder) override { return outer_.repository_top(at(folder)); }
  void run(std::span<const Argument> words, const Launch& launch) override { outer_.run(words, moved(launch)); }
  void run_script(const Argument& text, std::span<const Argument> parameters, const Launch& launch) override {
    outer_.run_script(text, parameters, moved(launch));
  }
  std::optional<Argument> input() override { return outer_.input(); }
  bool input_is_data() override { return outer_.input_is_data(); }
  void mention(const Argument& word) override;

 private:
  Argument at(const Argument& path) const { return from_folder(folder_, path); }
  Launch moved(Launch launch) const;

  Machine& outer_;
  Argument folder_;
};

}  // namespace postern::policy::shell::programs
