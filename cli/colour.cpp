#include "cli/colour.h"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include <fmt/color.h>

#include "grammar/text/text.h"

namespace postern::cli {
namespace {

using Colour = fmt::terminal_color;

struct Label {
  std::string_view word;
  Colour colour;
};

constexpr auto labels = std::to_array<Label>({{"allow", Colour::green},
                                              {"ask", Colour::yellow},
                                              {"deny", Colour::red},
                                              {"warning", Colour::yellow},
                                              {"error", Colour::red}});

bool wants_colour(std::FILE* stream) {
  const auto variable = [](const char* name) {
    const char* const value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return ::isatty(::fileno(stream)) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

// A label starts the line, or follows the place that does. An indented line is an excerpt, and has none.
std::string painted(std::string line) {
  if (line.starts_with(' ')) return line;
  const std::size_t place_end = line.find(": ");
  for (const std::size_t at : {std::size_t{0}, place_end == npos ? 0 : place_end + 2}) {
    const std::string word = line.substr(at, line.find(':', at) - at);
    for (const Label& label : labels) {
      if (word == label.word) return line.replace(at, word.size(), fmt::format(fg(label.colour), "{}", word));
    }
  }
  return line;
}

}  // namespace

std::string coloured_for(std::FILE* stream, std::string_view text) {
  if (!wants_colour(stream)) return std::string(text);
  std::string lines;
  for (const std::string_view line : grammar::split_at_each(text, '\n')) lines += painted(std::string(line)) + '\n';
  lines.pop_back();
  return lines;
}

void print_diagnostics(std::string_view rendered) { fmt::print(stderr, "{}", coloured_for(stderr, rendered)); }

}  // namespace postern::cli
