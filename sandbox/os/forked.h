// For work in another process's namespaces. Only a forked process, which has one thread, can enter them.
#pragma once

#include <sys/types.h>

#include <string_view>

namespace postern::sandbox {

// Lets go of the terminal, its signals and all that Postern has open but `channel`.
void detach(int channel);

// `kind` is a name in /proc/PID/ns. Throws if `member` cannot be looked at.
bool shares_namespace(pid_t member, std::string_view kind);

// Joins `member`'s namespace, and the user namespace that owns it. Throws std::system_error with `failure`.
void join_namespace(pid_t member, std::string_view kind, std::string_view failure);

}  // namespace postern::sandbox
