#include "sandbox/os/remote_files.h"

#include <stdexcept>

#include <climits>

namespace postern::sandbox {
namespace {

using policy::FolderEntry;

[[noreturn]] void refuse_answer() { throw std::runtime_error("an answer about a file is garbled"); }

bool is_name(std::string_view name) {
  return !name.empty() && name.size() <= NAME_MAX && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

FileAnswer yes_if(bool holds) { return holds ? FileAnswer{"yes"} : FileAnswer(); }

}  // namespace

std::optional<FileAnswer> answer_file_question(std::string_view question, const std::string& path) {
  const policy::FileSystem& files = policy::real_file_system();
  if (question == file_question::is_program) return yes_if(files.is_program(path));
  if (question == file_question::is_folder) return yes_if(files.is_folder(path));
  if (question == file_question::exists) return yes_if(files.exists(path));
  if (question == file_question::link_target) {
    const std::optional<std::string> target = files.link_target(path);
    return target ? FileAnswer{*target} : FileAnswer();
  }
  if (question != file_question::entries) return std::nullopt;
  const auto entries = files.entries(path);
  FileAnswer answer = yes_if(entries.has_value());
  if (!entries) return answer;
  for (const auto& [name, kind] : *entries) answer.push_back(std::to_string(static_cast<int>(kind)) + name);
  return answer;
}

std::optional<std::string> RemoteFiles::link_target(const std::string& path) const {
  const FileAnswer answer = ask(file_question::link_target, path);
  if (answer.empty()) return std::nullopt;
  const std::string& target = answer.front();
  if (target.empty() || target.size() >= PATH_MAX || target.find('\0') != std::string::npos) refuse_answer();
  return target;
}

bool RemoteFiles::is_program(const std::string& path) const { return !ask(file_question::is_program, path).empty(); }

bool RemoteFiles::is_folder(const std::string& path) const { return !ask(file_question::is_folder, path).empty(); }

bool RemoteFiles::exists(const std::string& path) const { return !ask(file_question::exists, path).empty(); }

std::optional<std::vector<FolderEntry>> RemoteFiles::entries(const std::string& folder) const {
  const FileAnswer answer = ask(file_question::entries, folder);
  if (answer.empty()) return std::nullopt;
  std::vector<FolderEntry> result;
  for (auto text = answer.begin() + 1; text != answer.end(); ++text) {
    if (text->find_first_of("012") != 0 || !is_name(std::string_view(*text).substr(1))) refuse_answer();
    result.push_back({text->substr(1), static_cast<FolderEntry::Kind>(text->front() - '0')});
  }
  return result;
}

FileAnswer RemoteFiles::ask(std::string_view question, const std::string& path) const {
  if (path.size() >= PATH_MAX) return {};  // As the kernel would answer.
  return ask_(question, path);
}

}  // namespace postern::sandbox
