#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace postern::grammar {

// A run of characters on one line. Lines and columns count from 1, columns in code points; line 0 is the whole file.
struct Span {
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::uint32_t length = 0;

  bool operator==(const Span&) const = default;
};

// A named text, without a byte-order mark and with every CRLF read as LF.
class Source {
 public:
  Source(std::string name, std::string bytes);

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }
  std::uint32_t line_count() const { return static_cast<std::uint32_t>(line_starts_.size()); }
  // Without its line end. Empty if there is no such line.
  std::string_view line(std::uint32_t number) const;
  // The characters of a span, as far as its line has them.
  std::string_view at(const Span& span) const;
  // The span of `part`, which must be a view into text(). It is cut off at the end of its first line.
  Span span_of(std::string_view part) const;

 private:
  std::string name_;
  std::string text_;
  std::vector<std::uint32_t> line_starts_;
};

struct Location {
  std::shared_ptr<const Source> source;
  Span span;

  bool operator==(const Location&) const = default;
};

// For what concerns a file as a whole, which need not have been read.
Location whole_file(std::string name);

}  // namespace postern::grammar
