// How each of Postern's standard streams reaches the command.
#pragma once

#include <array>

namespace postern::sandbox {

enum class TtyChoice { automatic, yes, no };

enum class StreamKind {
  terminal,
  pipe,  // Or a Unix stream socket. Another program is at the other end.
  file_for_reading,
  other,
};

using StreamKinds = std::array<StreamKind, 3>;

// Opens /dev/null for each standard stream that is closed, so that no file of ours can take its number.
void fill_standard_streams();

// From now on, standard input is /dev/null.
void close_standard_input();

// Throws on a stream that would be a hole in the wall: a folder, or a socket that could be connected elsewhere.
StreamKinds inspect_standard_streams();

enum class StreamRoute { direct, terminal, feed };

struct StreamPlan {
  std::array<StreamRoute, 3> routes{};
  // Whether another program may be using the user's terminal, as in `postern run -- make | less`. Then its keys are
  // left alone until the command asks for them.
  bool shares_terminal = false;

  bool needs_terminal() const;
};

StreamPlan plan_streams(TtyChoice choice, const StreamKinds& kinds);

}  // namespace postern::sandbox
