// Any bytes as the memory of a process that calls `execve`. They are repeated over two pages of this process, which an
// unreadable one follows, and are read through the kernel as a caller's are. The oracle reads them directly.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <climits>

#include "fuzz/target.h"
#include "sandbox/exec/caller.h"

namespace {

using postern::sandbox::Caller;
using Words = std::vector<std::string>;
using Reading = std::variant<Words, int>;  // Or the errno.

constexpr std::size_t page = 4096;
constexpr std::size_t readable = 2 * page;
constexpr std::size_t mapped = 3 * page;
constexpr std::size_t max_argument_bytes = 6 << 20;

std::span<char> pages() {
  static char* const start = [] {
    void* const room = ::mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(room != MAP_FAILED && ::mprotect(room, readable, PROT_READ | PROT_WRITE) == 0);
    return static_cast<char*>(room);
  }();
  return {start, readable};
}

std::uint64_t address_of(std::size_t offset) { return reinterpret_cast<std::uintptr_t>(pages().data()) + offset; }

std::uint64_t word_at(std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, &pages()[offset], sizeof word);
  return word;
}

// From `table` on, each small number becomes a pointer into the pages.
void fill(std::string_view bytes, std::size_t table) {
  for (std::size_t at = 0; at < readable; at += bytes.size()) bytes.copy(&pages()[at], readable - at);
  for (std::size_t at = table; at + sizeof(std::uint64_t) <= readable; at += sizeof(std::uint64_t)) {
    if (word_at(at) == 0 || word_at(at) >= mapped) continue;
    const std::uint64_t pointer = address_of(word_at(at));
    std::memcpy(&pages()[at], &pointer, sizeof pointer);
  }
}

std::string_view from(std::size_t offset) {
  return std::string_view(pages().data(), readable).substr(std::min(offset, readable));
}

Reading plain_string(std::size_t offset, std::size_t limit, int error_past_limit) {
  const std::string_view text = from(offset).substr(0, from(offset).find('\0'));
  if (text.size() >= limit) return error_past_limit;
  if (text.size() == from(offset).size()) return EFAULT;
  return Words{std::string(text)};
}

// Nothing if a pointer leads elsewhere in this process.
std::optional<Reading> plain_arguments(std::size_t table) {
  Words words;
  std::size_t used = 0;
  for (std::size_t at = table; at + sizeof(std::uint64_t) <= readable; at += sizeof(std::uint64_t)) {
    if (word_at(at) == 0) return words;
    const std::uint64_t offset = word_at(at) - address_of(0);
    if (offset >= mapped) return std::nullopt;
    used += sizeof(std::uint64_t);
    if (used >= max_argument_bytes) return E2BIG;
    Reading word = plain_string(offset, max_argument_bytes - used, E2BIG);
    if (std::holds_alternative<int>(word)) return word;
    used += words.emplace_back(std::get<Words>(word).front()).size() + 1;
  }
  return EFAULT;
}

template <typename Read>
Reading reading_of(Read read) try {
  return Words{read()};
} catch (const postern::sandbox::ExecFails& failure) {
  return failure.code().value();
}

}  // namespace

// The first two bytes say where the reading starts.
void try_input(std::string_view input) {
  if (input.size() <= 2) return;
  const std::size_t start =
      (static_cast<unsigned char>(input[0]) + static_cast<unsigned char>(input[1]) * 256U) % mapped;
  fill(input.substr(2), start);
  Caller caller(::getpid());
  const std::uint64_t address = address_of(start);
  require(reading_of([&] { return caller.read_path(address); }) == plain_string(start, PATH_MAX, ENAMETOOLONG));
  const std::size_t size = input.size() % page + 1;
  require(reading_of([&] { return caller.read_bytes(address, size); }) ==
          (size <= from(start).size() ? Reading(Words{std::string(from(start).substr(0, size))}) : Reading(EFAULT)));
  const Reading arguments = reading_of([&] { return caller.read_arguments(address); });
  require(arguments == plain_arguments(start).value_or(arguments));
}
