#include "gateway/inspect/push.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "gateway/inspect/decompress.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::gateway::inspect {
namespace {

using grammar::BadValue;

constexpr std::string_view flush_packet = "0000";
constexpr std::size_t length_digits = 4;
constexpr std::size_t longest_packet = 65520;

std::string packet(std::string_view payload) {
  return fmt::format("{:04x}{}", payload.size() + length_digits, payload);
}

// Nothing if it is cut short, and an empty payload for a flush.
std::optional<std::string_view> take_packet(std::string_view& bytes) {
  if (bytes.size() < length_digits) return std::nullopt;
  std::size_t length = 0;
  const std::string_view digits = bytes.substr(0, length_digits);
  const char* end = std::from_chars(digits.begin(), digits.end(), length, 16).ptr;
  if (end != digits.end() || (length > 0 && length <= length_digits) || length > longest_packet) {
    throw BadValue("it is not in git's packet format");
  }
  length = std::max(length, length_digits);
  if (bytes.size() < length) return std::nullopt;
  const std::string_view payload = bytes.substr(length_digits, length - length_digits);
  bytes.remove_prefix(length);
  return payload;
}

bool is_object_id(std::string_view text) {
  constexpr std::size_t sha1_digits = 40;
  constexpr std::size_t sha256_digits = 64;
  return (text.size() == sha1_digits || text.size() == sha256_digits) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// A server might tidy any other name into one that the rules did not see.
bool is_full_ref(std::string_view name) {
  constexpr std::size_t longest_ref = 4096;
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  return name.starts_with("refs/") && name.size() <= longest_ref && !name.ends_with('/') && !name.ends_with('.') &&
         !has("..") && !has("//") && !has("/.") && !has("@{") && !has(".lock/") && !name.ends_with(".lock") &&
         name.find_first_of("~^:?*[\\\x7f") == std::string_view::npos &&
         std::ranges::none_of(name, [](unsigned char c) { return c <= ' '; });
}

// GitLab's can merge the ref into another branch, Gerrit's can submit it, and Gitea's can make a repository public.
bool reaches_past_its_refs(std::string_view option) {
  const std::string name = grammar::lower_case(grammar::without_blanks(option.substr(0, option.find_first_of("=\n"))));
  return name.ends_with(".auto_merge") || name.ends_with(".merge_when_pipeline_succeeds") || name == "submit" ||
         name.starts_with("repo.");
}

// Returns whether they have ended.
bool take_options(std::string_view& bytes) {
  while (const std::optional<std::string_view> option = take_packet(bytes)) {
    if (option->empty()) return true;
    if (reaches_past_its_refs(*option)) throw BadValue("it has a push option that changes more than its refs");
  }
  return false;
}

class CommandList {
 public:
  bool has_options() const { return has_options_; }

  Push finish() {
    if (place_ != Place::commands && place_ != Place::after_certificate) throw BadValue("its certificate has no end");
    return std::move(push_);
  }

  void add(std::string_view line) {
    const bool had_newline = line.ends_with('\n');
    if (had_newline) line.remove_suffix(1);
    if (line.find('\n') != std::string_view::npos) throw BadValue("a packet holds more than one line");
    if (place_ == Place::commands) return add_plain(line);
    // A server joins a certificate's packets before it splits them into lines.
    if (!had_newline || line.find('\0') != std::string_view::npos || place_ == Place::after_certificate) {
      throw BadValue("its certificate is malformed");
    }
    add_certified(line);
  }

 private:
  enum class Place { commands, certificate_head, certificate_commands, signature, after_certificate };

  void add_plain(std::string_view line) {
    constexpr std::string_view shallow = "shallow ";
    if (line.starts_with(shallow) && is_object_id(line.substr(shallow.size()))) return;
    if (const std::size_t nul = line.find('\0'); nul != std::string_view::npos) {
      if (!push_.updates.empty()) throw BadValue("a command other than the first lists capabilities");
      for (const std::string_view capability : grammar::split(line.substr(nul + 1), " ")) {
        has_options_ = has_options_ || capability == "push-options";
        push_.wants_report = push_.wants_report || capability == "report-status" || capability == "report-status-v2";
        push_.has_side_band = push_.has_side_band || capability == "side-band-64k";
      }
      line = line.substr(0, nul);
    }
    if (line == "push-cert" && push_.updates.empty()) {
      place_ = Place::certificate_head;
    } else {
      add_command(line);
    }
  }

  void add_certified(std::string_view line) {
    if (line == "push-cert-end" && place_ != Place::certificate_head) {
      place_ = Place::after_certificate;
    } else if (place_ == Place::certificate_head && line.empty()) {
      place_ = Place::certificate_commands;
    } else if (place_ == Place::certificate_commands && line.starts_with("-----BEGIN ")) {
      place_ = Place::signature;
    } else if (place_ == Place::certificate_commands || line.find(" refs/") != std::string_view::npos) {
      // Servers differ on where the signature starts, so a command counts wherever it stands.
      if (place_ != Place::certificate_head || !line.starts_with("push-option ")) add_command(line);
    }
  }

  void add_command(std::string_view line) {
    const std::vector<std::string_view> words = grammar::split(line, " ");
    if (words.size() != 3 || !is_object_id(words[0]) || !is_object_id(words[1]) ||
        line.size() != 2 * (words[0].size() + 1) + words[2].size() || words[0].size() != words[1].size()) {
      throw BadValue("a command is malformed");
    }
    if (!is_full_ref(words[2])) throw BadValue("a ref's name is not a valid one under refs/");
    if (push_.updates.size() == max_refs) throw BadValue(fmt::format("it has more than {} refs", max_refs));
    push_.updates.push_back({std::string(words[2]), words[1].find_first_not_of('0') == std::string_view::npos});
  }

  Push push_;
  Place place_ = Place::commands;
  bool has_options_ = false;
};

}  // namespace

std::optional<Push> read_push(const Body& body) {
  std::string_view bytes = body.bytes.substr(0, body.limit);
  Decompressed plain{.is_whole = true};
  if (const std::string coding = grammar::lower_case(body.coding); coding == "gzip" || coding == "x-gzip") {
    plain = decompress(coding, bytes, body.limit);
    bytes = plain.bytes;
  } else if (!coding.empty() && coding != "identity") {
    throw BadValue("its Content-Encoding is not gzip");
  }
  const bool is_at_limit = std::max(bytes.size(), body.bytes.size()) >= body.limit;

  CommandList commands;
  while (const std::optional<std::string_view> line = take_packet(bytes)) {
    if (!line->empty()) {
      commands.add(*line);
      continue;
    }
    Push push = commands.finish();
    if (commands.has_options() && !take_options(bytes)) break;
    if (!push.updates.empty()) return push;
    // No ref is judged, so nothing may follow.
    if (!bytes.empty()) throw BadValue("it has data and no command");
    if (body.is_whole && plain.is_whole && !is_at_limit) return push;
  }
  if (is_at_limit) throw BadValue("its list of refs is larger than `inspect.limit`");
  if (body.is_whole) throw BadValue("its list of refs is cut short");
  return std::nullopt;
}

std::string rejection_report(const Push& push, const std::vector<std::string>& reasons, std::string_view advice) {
  constexpr std::size_t longest_text = 900;
  std::string report = packet("unpack ok\n");
  for (std::size_t i = 0; i < push.updates.size(); ++i) {
    report += packet(fmt::format("ng {} {}\n", push.updates[i].ref, reasons.at(i).substr(0, longest_text)));
  }
  report += flush_packet;
  if (!push.has_side_band) return report;

  constexpr std::size_t band_bytes = longest_packet - length_digits - 1;
  std::string banded = packet(fmt::format("\2{}\n", advice.substr(0, longest_text)));
  for (std::size_t at = 0; at < report.size(); at += band_bytes) banded += packet("\1" + report.substr(at, band_bytes));
  return banded.append(flush_packet);
}

}  // namespace postern::gateway::inspect
