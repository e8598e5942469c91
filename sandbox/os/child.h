#pragma once

#include <string>
#include <vector>

#include "sandbox/os/fd.h"

namespace postern::sandbox {

// A process, which need not be our child. Unlike its pid, this never comes to mean another one.
class ProcessHandle {
 public:
  explicit ProcessHandle(pid_t pid);
  void kill() const;
  // It is readable once the process has ended.
  int fd() const { return fd_.get(); }

 private:
  Fd fd_;
};

// A helper program, in a session of its own, with no input. Destroying it kills it.
class Child {
 public:
  // `words[0]` is an absolute path. The program keeps the descriptors in `passed` under their numbers.
  Child(std::vector<std::string> words, const std::vector<int>& passed, std::vector<std::string> environment = {});
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Only before it has been waited for.
  ProcessHandle handle() const { return ProcessHandle(pid_); }
  void wait();
  // Waits, and returns what it wrote to standard output and error.
  std::string output();

 private:
  Fd output_;
  pid_t pid_ = 0;
};

}  // namespace postern::sandbox
