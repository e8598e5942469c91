// Linked into every program of a sanitized build, since neither the tests nor the sandbox pass variables on.
// A report goes to a file, so that one from a process whose end no test looks at is found too.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define POSTERN_REPORTS "log_path=/var/tmp/postern-sanitizer/report"

// NOLINTBEGIN(readability-identifier-naming)
// They are there under ASan.
namespace __lsan {
[[gnu::weak]] void LockAllocator();
[[gnu::weak]] void UnlockAllocator();
}  // namespace __lsan
namespace __sanitizer {
[[gnu::weak]] void StackDepotLockAll();
[[gnu::weak]] void StackDepotUnlockAll();
}  // namespace __sanitizer

namespace {

// Unlike glibc's malloc, that of gcc 12's ASan can hang a child that was forked while another thread was in it.
[[gnu::constructor]] void make_fork_safe() {
  if (__lsan::LockAllocator == nullptr) return;
  ::pthread_atfork(__sanitizer::StackDepotLockAll, __sanitizer::StackDepotUnlockAll, __sanitizer::StackDepotUnlockAll);
  ::pthread_atfork(__lsan::LockAllocator, __lsan::UnlockAllocator, __lsan::UnlockAllocator);
}

// A sanitizer cannot start without /proc, which a microVM's first process does not have yet. Its wrappers around the C
// library do not work this early.
const char* once_proc_is_there(const char* options) {
  if (::syscall(SYS_getpid) == 1 && ::syscall(SYS_access, "/proc/self", F_OK) != 0) {
    ::syscall(SYS_mkdir, "/proc", 0555);
    ::syscall(SYS_mount, "proc", "/proc", "proc", 0, nullptr);
  }
  return options;
}

}  // namespace

extern "C" {
// The leak check traces its own process, which the sandbox and strace forbid.
const char* __asan_default_options() { return once_proc_is_there(POSTERN_REPORTS ":detect_leaks=0"); }
const char* __ubsan_default_options() { return POSTERN_REPORTS ":print_stacktrace=1"; }
const char* __tsan_default_options() { return once_proc_is_there(POSTERN_REPORTS); }
}
// NOLINTEND(readability-identifier-naming)
