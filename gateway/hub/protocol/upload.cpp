#include "gateway/hub/protocol/upload.h"

#include <optional>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/encoding/as_json.h"
#include "audit/encoding/encoding.h"
#include "audit/export/export_folder.h"
#include "audit/note/checkpoint.h"
#include "audit/note/proof_file.h"

namespace postern::gateway::hub {
namespace {

constexpr std::string_view first_line = "postern upload 1";

std::string take_encoded(std::string_view& text, std::string_view name) {
  const std::optional<std::string_view> value = audit::take_value(text, name);
  std::optional<std::string> bytes = value ? audit::from_base64(*value) : std::nullopt;
  if (!bytes) throw std::runtime_error(fmt::format("it has no line `{} BASE64`", name));
  return std::move(*bytes);
}

}  // namespace

audit::Gap read_gap(std::string_view line) {
  const auto first = audit::from_decimal(audit::take_until(line, ' ').value_or(""));
  const auto end = audit::from_decimal(audit::take_until(line, ' ').value_or(""));
  const auto hash = audit::Hash::from_base64(line);
  if (!first || !end || !hash) throw std::runtime_error("a gap is not FIRST END HASH");
  return {*first, *end, *hash};
}

Upload Upload::parse(std::string_view body) {
  if (audit::take_until(body, '\n') != first_line) throw std::runtime_error("it is not an upload of version 1");
  Upload upload;
  upload.base = audit::take_head_lines(body);
  upload.checkpoint = take_encoded(body, "checkpoint");
  upload.handovers = take_encoded(body, "handovers");
  if (upload.handovers.size() > max_handovers_bytes) throw std::runtime_error("its handovers are over 128 KiB");
  while (body.starts_with("gap ")) upload.gaps.push_back(read_gap(audit::take_value(body, "gap").value_or("")));
  upload.proof = audit::take_proof_lines(body);
  if (!body.empty() && !body.ends_with('\n')) throw std::runtime_error("its last record was cut short");
  upload.records = body;
  return upload;
}

std::string Upload::text() const {
  std::string body = fmt::format("{}\n{}checkpoint {}\nhandovers {}\n", first_line, audit::head_lines(base),
                                 audit::to_base64(checkpoint), audit::to_base64(handovers));
  for (const audit::Gap& gap : gaps) body += "gap " + audit::gap_line(gap);
  body += audit::proof_lines(proof);
  body += records;
  return body;
}

Receipt Receipt::parse(std::string_view json) try {
  const nlohmann::json object = audit::as_json(json);
  if (!object.at("held").is_number_unsigned()) throw std::runtime_error("the hub's receipt has no count of records");
  Receipt receipt{.held = object.at("held").get<std::uint64_t>(), .cosignature = object.value("cosignature", "")};
  for (const nlohmann::json& digest : object.at("wanted_policies")) {
    const std::optional<audit::Hash> hash = audit::Hash::from_hex(digest.get<std::string>());
    if (!hash) throw std::runtime_error("the hub's receipt names a policy by what is no digest");
    receipt.wanted_policies.push_back(*hash);
  }
  return receipt;
} catch (const nlohmann::json::exception&) {
  throw std::runtime_error("the hub's answer is not a receipt");
}

std::string Receipt::json() const {
  nlohmann::json object{{"held", held}, {"wanted_policies", nlohmann::json::array()}};
  for (const audit::Hash& digest : wanted_policies) object["wanted_policies"].push_back(digest.hex());
  if (!cosignature.empty()) object["cosignature"] = cosignature;
  return object.dump();
}

}  // namespace postern::gateway::hub
