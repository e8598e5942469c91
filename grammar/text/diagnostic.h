#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

#include "grammar/text/source.h"

namespace postern::grammar {

enum class Severity { warning, error };

struct Diagnostic {
  Severity severity = Severity::error;
  Location location;
  std::string message;
  std::string help;
};

// Collects every problem of a pass, so that a user sees them all at once.
class Diagnostics {
 public:
  // Of errors, and of warnings. With more errors than this the file is hardly a policy, and a pass may give up.
  static constexpr std::size_t max_kept = 200;

  void error(Location location, std::string message, std::string help = {});
  void warning(Location location, std::string message, std::string help = {});

  std::size_t error_count() const { return errors_; }
  bool has_errors() const { return errors_ > 0; }
  bool is_full() const { return distinct_errors_ > max_kept; }
  bool has_dropped_some() const { return is_full() || distinct_warnings_ > max_kept; }
  // File by file, in the order of their lines.
  std::vector<Diagnostic> sorted() const;

 private:
  void add(Diagnostic diagnostic, std::size_t& count);

  std::vector<Diagnostic> kept_;
  std::size_t errors_ = 0;
  // These stop one past `max_kept`.
  std::size_t distinct_errors_ = 0;
  std::size_t distinct_warnings_ = 0;
};

// A value that cannot be used, and what to write instead. Whoever knows where the value stood adds the place.
class BadValue : public std::runtime_error {
 public:
  explicit BadValue(const std::string& message, std::string help = {})
      : std::runtime_error(message), help_(std::move(help)) {}
  const std::string& help() const { return help_; }

 private:
  std::string help_;
};

// The line of `location` with a caret under its span. Ends in a newline, and is safe to print.
std::string excerpt(const Location& location);

// "file:line:column: error: message", the excerpt and the help. Ends in a newline, and is safe to print.
std::string render(const Diagnostic& diagnostic);
std::string render(const Diagnostics& diagnostics);

// Reports what keeps `source` from being plain UTF-8 text. Returns whether it is.
bool check_encoding(const std::shared_ptr<const Source>& source, Diagnostics& diagnostics);

}  // namespace postern::grammar
