// A shell word after expansion, as far as the text tells.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace postern::policy::shell {

// Where a word was written, and the variables, links and folders that its value came through.
struct Trail;
using TrailPointer = std::shared_ptr<const Trail>;

// Stands for any run of characters that is known only at run time. No real argument holds a NUL.
inline constexpr char unknown_text = '\0';

struct Argument {
  std::string text;
  bool may_split = false;  // An unknown part is unquoted, so this may be no word or several.
  std::shared_ptr<const Trail> trail;
  std::size_t numbers = 0;  // How many of the unknown parts are numbers, such as `$$`.

  bool is_known() const { return text.find(unknown_text) == std::string::npos; }
  bool is_known_but_for_numbers() const {
    std::size_t parts = 0;
    for (const char letter : text) parts += letter == unknown_text ? 1 : 0;
    return parts == numbers;
  }
  // A value that is made from this word, such as the FILE of `--output=FILE`.
  Argument with_text(std::string other) const {
    const bool keeps_numbers = numbers > 0 && other.starts_with(text);
    return {std::move(other), may_split, trail, keeps_numbers ? numbers : 0};
  }
};

}  // namespace postern::policy::shell
