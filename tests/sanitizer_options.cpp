// Linked into every program of a sanitized build, since neither the tests nor the sandbox pass variables on.
// A report goes to a file, so that one from a process whose end no test looks at is found too.
#define POSTERN_REPORTS "log_path=/var/tmp/postern-sanitizer/report"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl37-c,cert-dcl51-cpp)
extern "C" {
// The leak check traces its own process, which the sandbox and strace forbid.
const char* __asan_default_options() { return POSTERN_REPORTS ":detect_leaks=0"; }
const char* __ubsan_default_options() { return POSTERN_REPORTS ":print_stacktrace=1"; }
const char* __tsan_default_options() { return POSTERN_REPORTS; }
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl37-c,cert-dcl51-cpp)
