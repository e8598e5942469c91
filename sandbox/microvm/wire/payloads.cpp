#include "sandbox/microvm/wire/payloads.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "sandbox/microvm/wire/frame.h"

namespace postern::sandbox::microvm {
namespace {

using Words = std::vector<std::string>;

// The kernel counts a pointer for each word towards its 6 MiB.
constexpr std::size_t max_words = std::size_t{6} * 1024 * 1024 / sizeof(char*);
constexpr std::size_t max_paths = 64;
constexpr std::size_t max_path_size = std::size_t{16} * 1024;

class Writer {
 public:
  void number(std::size_t value) { append_number(bytes_, static_cast<std::uint32_t>(value)); }

  void text(std::string_view value) {
    number(value.size());
    bytes_.append(value);
  }

  // Both ends are the same binary, so such a value is copied as it lies in memory.
  template <typename Plain>
  void plain(const Plain& value) {
    static_assert(std::is_trivially_copyable_v<Plain>);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  void words(const Words& values) {
    number(values.size());
    for (const std::string& value : values) text(value);
  }

  void files(const std::vector<GivenFile>& values) {
    number(values.size());
    for (const GivenFile& file : values) {
      text(file.path);
      text(file.content);
    }
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::uint32_t number(std::size_t most = UINT32_MAX) {
    const std::uint32_t value = number_at(take(4));
    if (value > most) throw WireError("a number in a message is past its limit");
    return value;
  }

  bool flag() { return number(1) == 1; }
  std::string text() { return std::string(take(number())); }

  std::string word() {
    std::string value = text();
    if (value.find('\0') != std::string::npos) throw WireError("a word in a message holds a NUL");
    return value;
  }

  template <typename Plain>
  Plain plain() {
    Plain value{};
    const std::string_view bytes = take(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  // Nothing is reserved on the word of a count.
  Words words(std::size_t most) {
    Words values;
    for (const std::size_t count = number(most); values.size() < count;) values.push_back(word());
    return values;
  }

  std::vector<GivenFile> files() {
    std::vector<GivenFile> values;
    for (const std::size_t count = number(); values.size() < count;) values.push_back({word(), text()});
    return values;
  }

  void finish() const {
    if (!rest_.empty()) throw WireError("a message goes on past its end");
  }

 private:
  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw WireError("a message is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

bool is_path(const std::string& text) { return text.starts_with('/') && text.size() <= max_path_size; }

bool is_sound(const ExecAttempt& attempt) {
  const auto is_sound_program = [&](const AttemptedProgram& program) {
    const bool is_first = &program == &attempt.programs.front();
    return !program.paths.empty() && std::ranges::all_of(program.paths, is_path) && program.front.empty() == is_first;
  };
  return !attempt.arguments.empty() && !attempt.programs.empty() && attempt.directory.size() <= max_path_size &&
         attempt.name.size() <= max_path_size && std::ranges::all_of(attempt.programs, is_sound_program);
}

}  // namespace

std::string encoded(const Setup& setup) {
  Writer out;
  out.number(setup.user);
  out.number(setup.user_namespaces ? 1 : 0);
  out.number(setup.shares.size());
  for (const Share& share : setup.shares) {
    out.text(share.guest_path);
    out.number(share.is_writable ? 1 : 0);
  }
  out.number(setup.links.size());
  for (const SymbolicLink& link : setup.links) {
    out.text(link.path);
    out.text(link.target);
  }
  return out.take();
}

Setup read_setup(std::string_view bytes) {
  Reader in(bytes);
  Setup setup{.user = in.number(), .user_namespaces = in.flag()};
  for (const std::size_t count = in.number(); setup.shares.size() < count;) {
    setup.shares.push_back({in.word(), in.flag()});
  }
  for (const std::size_t count = in.number(); setup.links.size() < count;) {
    setup.links.push_back({in.word(), in.word()});
  }
  in.finish();
  return setup;
}

std::string encoded(const Start& start) {
  Writer out;
  out.words(start.invocation.words);
  out.words(start.invocation.environment);
  out.text(start.invocation.directory);
  out.files(start.invocation.files);
  out.plain(start.routes);
  out.plain(start.time);
  out.number(start.terminal ? 1 : 0);
  if (start.terminal) {
    out.plain(start.terminal->mode);
    out.plain(start.terminal->size);
    out.plain(start.terminal->ground);
  }
  return out.take();
}

Start read_start(std::string_view bytes) {
  Reader in(bytes);
  Start start{.invocation = {.words = in.words(max_words),
                             .environment = in.words(max_words),
                             .directory = in.word(),
                             .files = in.files()},
              .routes = in.plain<decltype(Start::routes)>()};
  start.time = in.plain<timespec>();
  if (in.flag()) start.terminal = TerminalSetup{in.plain<termios>(), in.plain<winsize>(), in.plain<Ground>()};
  in.finish();
  return start;
}

std::string encoded(const winsize& size) {
  Writer out;
  out.plain(size);
  return out.take();
}

winsize read_size(std::string_view bytes) {
  Reader in(bytes);
  const auto size = in.plain<winsize>();
  in.finish();
  return size;
}

std::string encoded(const ExecAttempt& attempt) {
  Writer out;
  out.plain(attempt.caller);
  out.text(attempt.directory);
  out.text(attempt.name);
  out.words(attempt.arguments);
  out.number(attempt.programs.size());
  for (const AttemptedProgram& program : attempt.programs) {
    out.words(program.paths);
    out.number(program.may_be_written ? 1 : 0);
    out.words(program.front);
  }
  return out.take();
}

ExecAttempt read_attempt(std::string_view bytes) {
  constexpr std::size_t max_front = 3;  // An interpreter, its argument and the script.
  Reader in(bytes);
  ExecAttempt attempt{
      .caller = in.plain<std::uint64_t>(), .directory = in.word(), .name = in.word(), .arguments = in.words(max_words)};
  for (const std::size_t count = in.number(ExecAttempt::max_programs); attempt.programs.size() < count;) {
    attempt.programs.push_back({in.words(max_paths), in.flag(), in.words(max_front)});
  }
  in.finish();
  if (!is_sound(attempt)) throw WireError("the guest describes a program that cannot be");
  return attempt;
}

std::string encoded(const std::vector<std::uint16_t>& ports) {
  Writer out;
  out.number(ports.size());
  for (const std::uint16_t port : ports) out.number(port);
  return out.take();
}

std::vector<std::uint16_t> read_ports(std::string_view bytes) {
  Reader in(bytes);
  std::vector<std::uint16_t> ports(in.number(max_ports));
  for (std::uint16_t& port : ports) port = static_cast<std::uint16_t>(in.number(UINT16_MAX));
  in.finish();
  return ports;
}

}  // namespace postern::sandbox::microvm
