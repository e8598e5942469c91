// The files of one side of a wall, as the other side learns of them by asking.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/query/file_system.h"

namespace postern::sandbox {

// The questions, as in policy::FileSystem. Each comes with a path. An empty answer is no.
namespace file_question {
inline constexpr std::string_view link_target = "link_target";
inline constexpr std::string_view is_program = "is_program";
inline constexpr std::string_view is_folder = "is_folder";
inline constexpr std::string_view exists = "exists";
// After a first text that says yes, each is a digit for the FolderEntry::Kind, then the name.
inline constexpr std::string_view entries = "entries";
}  // namespace file_question

using FileAnswer = std::vector<std::string>;

// From this process's own files. Nothing if it is no such question.
std::optional<FileAnswer> answer_file_question(std::string_view question, const std::string& path);

// Whoever answers may lie. An answer that no file system could give throws std::runtime_error.
class RemoteFiles final : public policy::FileSystem {
 public:
  using Ask = std::function<FileAnswer(std::string_view question, const std::string& path)>;

  explicit RemoteFiles(Ask ask) : ask_(std::move(ask)) {}

  std::optional<std::string> link_target(const std::string& path) const override;
  bool is_program(const std::string& path) const override;
  bool is_folder(const std::string& path) const override;
  bool exists(const std::string& path) const override;
  std::optional<std::vector<policy::FolderEntry>> entries(const std::string& folder) const override;

 private:
  FileAnswer ask(std::string_view question, const std::string& path) const;

  Ask ask_;
};

}  // namespace postern::sandbox
