#include "audit/record/record.h"

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <variant>

#include <fmt/compile.h>
#include <nlohmann/json.hpp>

namespace postern::audit {
namespace {

// Checks a whole line as JSON and keeps the members of its head. It builds no tree, so depth costs nothing.
class HeadReader final : public nlohmann::json::json_sax_t {
 public:
  template <typename Type>
  const Type* find(std::string_view name) const {
    const auto member = std::ranges::find(members_, name, &Member::name);
    if (!member->seen) return nullptr;
    if (const Type* value = std::get_if<Type>(&member->value)) return value;
    throw std::runtime_error(fmt::format("its `{}` has the wrong type", name));
  }

  template <typename Type>
  const Type& get(std::string_view name) const {
    if (const Type* value = find<Type>(name)) return *value;
    throw std::runtime_error(fmt::format("it has no `{}`", name));
  }

  bool has(std::string_view name) const { return std::ranges::find(members_, name, &Member::name)->seen; }

  bool key(string_t& name) override {
    if (depth_ == 1) in_action_ = name == "action";
    const bool is_kind = name == "kind";
    const bool is_wanted = is_kind ? in_action_ && depth_ == 2 : depth_ == 1;
    const auto member = is_wanted ? std::ranges::find(members_, name, &Member::name) : members_.end();
    current_ = member == members_.end() ? nullptr : &*member;
    if (current_ != nullptr && std::exchange(current_->seen, true)) {
      throw std::runtime_error(fmt::format("it has `{}` twice", name));
    }
    return true;
  }

  bool boolean(bool value) override { return keep(value); }
  bool number_unsigned(number_unsigned_t value) override { return keep(value); }
  bool string(string_t& value) override { return keep(value); }
  bool null() override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(std::size_t) override { return nest(1); }
  bool start_array(std::size_t) override { return nest(1); }
  bool end_object() override { return nest(-1); }
  bool end_array() override { return nest(-1); }
  bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception&) override { return false; }

 private:
  struct Member {
    std::string_view name;
    bool seen = false;
    std::variant<std::monostate, bool, std::uint64_t, std::string> value;
  };

  template <typename Type>
  bool keep(const Type& value) {
    if (current_ != nullptr) current_->value = value;
    return true;
  }

  bool nest(int step) {
    depth_ += step;
    current_ = nullptr;
    return true;
  }

  // `kind` is the action's.
  std::array<Member, 12> members_{{{"v"},
                                   {"seq"},
                                   {"time"},
                                   {"run"},
                                   {"type"},
                                   {"policy"},
                                   {"found_dead"},
                                   {"kind"},
                                   {"verdict"},
                                   {"hook"},
                                   {"approval"},
                                   {"decision"}}};
  Member* current_ = nullptr;
  int depth_ = 0;
  bool in_action_ = false;
};

std::string short_text(const HeadReader& reader, std::string_view name) {
  constexpr std::size_t max_bytes = 64;
  const auto& text = reader.get<std::string>(name);
  if (text.size() > max_bytes) throw std::runtime_error(fmt::format("its `{}` is too long", name));
  return text;
}

std::optional<std::uint64_t> seq_in(const HeadReader& reader, std::string_view name) {
  const auto* seq = reader.find<std::uint64_t>(name);
  return seq != nullptr ? std::optional(*seq) : std::nullopt;
}

bool awaits_outcome(const HeadReader& decision) {
  const auto* kind = decision.find<std::string>("kind");
  const auto* verdict = decision.find<std::string>("verdict");
  const bool is_network = kind != nullptr && (*kind == "http" || *kind == "connect" || *kind == "push");
  return is_network && !decision.has("hook") && (verdict == nullptr || *verdict != "deny");
}

}  // namespace

std::string write_record(std::uint64_t seq, std::string_view time, std::string_view run, std::string_view type,
                         std::string_view members) {
  std::string record = fmt::format(FMT_COMPILE(R"({{"v":{},"seq":{},"time":"{}","run":"{}","type":"{}",)"),
                                   record_version, seq, time, run, type);
  record.reserve(record.size() + members.size() + 1);
  record.append(members).push_back('}');
  if (record.size() > max_record_bytes) throw std::length_error("a record must be under 64 KiB");
  return record;
}

RecordHead read_record(std::string_view line) {
  HeadReader reader;
  // With this type the lexer is one that only this library compiles, so the linker cannot swap in a slower copy.
  const std::span bytes(reinterpret_cast<const unsigned char*>(line.data()), line.size());
  // The parser would take a NUL for the end of the line.
  if (line.find('\0') != std::string_view::npos || !nlohmann::json::sax_parse(bytes, &reader)) {
    throw std::runtime_error("it is not JSON");
  }
  if (const auto version = reader.get<std::uint64_t>("v"); version != record_version) {
    throw std::runtime_error(
        fmt::format("it has version {}, and this Postern reads version {}", version, record_version));
  }
  RecordHead head{.seq = reader.get<std::uint64_t>("seq"),
                  .time = short_text(reader, "time"),
                  .run = short_text(reader, "run"),
                  .type = short_text(reader, "type")};
  if (const auto* digest = reader.find<std::string>("policy")) {
    head.policy = Hash::from_hex(*digest);
    if (!head.policy) throw std::runtime_error("its `policy` is not a SHA-256 digest");
  }
  if (const bool* found_dead = reader.find<bool>("found_dead")) head.found_dead = *found_dead;
  if (head.type == "outcome") head.outcome_of = seq_in(reader, "decision");
  if (head.type == "decision") {
    head.awaits_outcome = awaits_outcome(reader);
    head.approval = seq_in(reader, "approval");
  }
  return head;
}

}  // namespace postern::audit
