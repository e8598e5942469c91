#include "gateway/inspect/readings.h"

#include <algorithm>
#include <array>
#include <list>
#include <map>

#include <fmt/core.h>

#include "grammar/graphql/operations.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/net/url.h"

namespace postern::gateway::inspect {
namespace {

using grammar::BadValue;
using grammar::graphql::Operation;

constexpr std::string_view method_parameter = "_method";
// Each of these can name a document that the server has stored, and that we cannot see.
constexpr auto stored_document_keys = std::to_array<std::string_view>(
    {"extensions.persistedQuery", "documentId", "doc_id", "queryId", "operationId", "id", "hash", "operations"});
constexpr auto protocol_paths =
    std::to_array<std::string_view>({method_parameter, "method", "params.name", "query", "operationName", "variables"});

std::string_view group_of(std::string_view field) { return field.substr(0, field.find('.')); }
std::string_view path_of(std::string_view field) { return field.substr(field.find('.') + 1); }

// One document, or one item of a batch, with all else that a server might merge into it.
struct Call {
  const Node& document;
  const Node& item;
  const std::vector<const Node*>& asides;

  Found find(std::string_view path) const {
    Found found = look_up(is_index(group_of(path)) ? document : item, path);
    for (const Node* aside : asides) found.add_values(look_up(*aside, path));
    return found;
  }
  bool has(std::string_view path) const { return !find(path).values.empty(); }
};

// What is known of one call.
struct Candidates {
  std::map<std::string_view, Found> fields;
  std::set<std::string_view> unreadable;
};

class RequestReader {
 public:
  RequestReader(const Message& message, const std::vector<std::string>& wanted) : message_(message), wanted_(wanted) {
    for (const std::string_view field : wanted) {
      groups_.insert(group_of(field));
      if (field.starts_with("body.") || field.starts_with("query.")) filter_.add_path(path_of(field));
    }
    for (const std::string_view path : protocol_paths) filter_.add_path(path);
    if (!groups_.contains("graphql")) return;
    for (const std::string_view path : stored_document_keys) filter_.add_path(path);
  }

  Readings read() {
    exact_query_.add_query(message_.query);
    attempt("the query", [&] { query_ = query_content(message_.query, filter_); });
    if (!query_) note_methods_in_broken_query();
    if (message_.body) attempt("the body", [&] { body_ = body_content(message_.method, *message_.body, filter_); });
    for (const std::optional<Content>* content : {&query_, &body_}) {
      if (*content) index(**content, content == &query_);
    }
    if (!attempt("the request", [&] { add_calls(); })) {
      readings_.fields.clear();
      add_reading({}, {"body", "graphql", "mcp", "query"});
    }
    return std::move(readings_);
  }

 private:
  template <typename Step>
  bool attempt(std::string_view subject, Step step) {
    try {
      step();
      return true;
    } catch (const BadValue& problem) {
      if (readings_.doubt.empty()) readings_.doubt = fmt::format("{} cannot be read: {}", subject, problem.what());
      return false;
    }
  }

  // Many frameworks hand the query and the body to the application as one set of parameters.
  void index(const Content& content, bool is_query) {
    for (const std::vector<Node>* trees : {&content.documents, &content.asides}) {
      for (const Node& tree : *trees) {
        all_trees_.push_back(&tree);
        if (is_query || trees == &content.asides) asides_.push_back(&tree);
        note_methods(tree);
      }
    }
  }

  void note_methods(const Node& tree) {
    const auto method = tree.members.find(method_parameter);
    if (method == tree.members.end()) return;
    readings_.methods.insert(method->second.texts.begin(), method->second.texts.end());
  }

  // Parameter by parameter, so that one that cannot be read hides no other.
  void note_methods_in_broken_query() {
    for (const std::string_view parameter : grammar::split(message_.query, "&;")) {
      const auto decoded = policy::decode_form(parameter);
      if (decoded && decoded->front().first == method_parameter) readings_.methods.insert(decoded->front().second);
    }
  }

  void add_calls() {
    Candidates shared;
    find_query_fields(shared);
    if (!body_ || !query_) {
      shared.unreadable.insert({"body", "graphql", "mcp"});
      return expand(shared);
    }
    for (const Node& document : body_->documents) {
      if (document.items.empty()) add_call({document, document, asides_}, shared);
      for (const Node& item : document.items) add_call({document, item, asides_}, shared);
    }
  }

  void find_query_fields(Candidates& candidates) const {
    if (!query_) candidates.unreadable.insert("query");
    for (const std::string& field : wanted_) {
      if (!field.starts_with("query.")) continue;
      Found& found = candidates.fields[field];
      const auto exact = exact_query_.values.find(field);
      found.may_be_absent = exact == exact_query_.values.end();
      if (!found.may_be_absent) found.values.insert(exact->second.begin(), exact->second.end());
      for (const Node* tree : all_trees_) found.add_values(look_up(*tree, path_of(field)));
    }
  }

  void add_call(const Call& call, Candidates candidates) {
    if (body_->graphql) candidates.unreadable.insert({"body", "mcp"});
    for (const std::string& field : wanted_) {
      if (field.starts_with("body.")) candidates.fields[field] = call.find(path_of(field));
    }
    if (groups_.contains("mcp") && !attempt("the MCP call", [&] { find_tool(call, candidates); })) {
      candidates.unreadable.insert("mcp");
    }
    if (groups_.contains("graphql") && !attempt("the request", [&] { find_operations(call, candidates); })) {
      candidates.unreadable.insert("graphql");
    }
    expand(candidates);
  }

  static void find_tool(const Call& call, Candidates& candidates) {
    const Found method = call.find("method");
    if (!method.values.contains("tools/call")) return;
    Found tool = call.find("params.name");
    if (tool.may_be_absent || tool.values.contains("{}")) throw BadValue("it does not name its tool");
    tool.may_be_absent = method.may_be_absent || method.values.size() > 1;
    candidates.fields["mcp.tool"] = std::move(tool);
  }

  void find_operations(const Call& call, Candidates& candidates) {
    std::set<std::string_view> documents = call.find("query").values;
    const Found name = call.find("operationName");
    // The name is trusted only if it is the one name, and stands beside the one document.
    const bool is_named = documents.size() == 1 && !body_->graphql && name.values.size() == 1 &&
                          (is_plain_get() ? !look_up(query_->documents.front(), "operationName").may_be_absent
                                          : !name.may_be_absent && !call.find("query").may_be_absent);
    if (body_->graphql) documents.insert(*body_->graphql);
    if (std::ranges::any_of(stored_document_keys, [&](std::string_view key) { return call.has(key); }) ||
        std::ranges::any_of(call.find("extensions").values,
                            [](std::string_view text) { return text != "{}" && text != "null"; }) ||
        (documents.empty() && (call.has("operationName") || call.has("variables")))) {
      throw BadValue("it may name a GraphQL document that only the server knows");
    }
    for (const std::string_view document : documents) {
      const std::vector<Operation>& operations = parse(document);
      const auto is_chosen = [&](const Operation& operation) { return name.values.contains(operation.name); };
      const bool chooses = is_named && !name.values.contains("") && std::ranges::any_of(operations, is_chosen);
      for (const Operation& operation : operations) {
        if (chooses && !is_chosen(operation)) continue;
        candidates.fields["graphql.operation"].values.insert(operation.type);
        candidates.fields["graphql.field"].values.insert(operation.root_fields.begin(), operation.root_fields.end());
      }
    }
  }

  bool is_plain_get() const { return message_.method == "GET" && message_.body->bytes.empty(); }

  const std::vector<Operation>& parse(std::string_view document) {
    graphql_bytes_ += document.size();
    if (graphql_bytes_ > max_graphql_bytes) {
      throw BadValue(fmt::format("it has more than {} KiB of GraphQL", max_graphql_bytes / 1024));
    }
    return parsed_.emplace_back(grammar::graphql::parse_operations(document));
  }

  // The evaluator tries each of a field's values. That the field may also be absent takes a reading of its own.
  void expand(const Candidates& candidates) {
    std::vector<std::map<std::string_view, const Found*>> choices(1);
    for (const auto& [field, found] : candidates.fields) {
      if (found.values.empty() || candidates.unreadable.contains(group_of(field))) continue;
      if (std::ranges::find(wanted_, field) == wanted_.end()) continue;
      const std::size_t known = choices.size();
      check_reading_count(known);
      for (std::size_t i = 0; i < known; ++i) {
        if (found.may_be_absent) choices.push_back(choices[i]);
        choices[i][field] = &found;
      }
    }
    for (const auto& choice : choices) add_reading(choice, candidates.unreadable);
  }

  void add_reading(const std::map<std::string_view, const Found*>& choice,
                   const std::set<std::string_view>& unreadable) {
    policy::Fields fields;
    for (const auto& [field, found] : choice) {
      for (const std::string_view value : found->values) {
        charge(value);
        fields.add(std::string(field), std::string(value));
      }
    }
    for (const std::string_view group : unreadable) {
      if (groups_.contains(group)) fields.unreadable.emplace_back(group);
    }
    // Those that are alike count too, since they cost as much to find.
    if (!readings_.fields.empty()) check_reading_count(++reading_count_);
    const auto is_same = [&](const policy::Fields& other) {
      return other.values == fields.values && other.unreadable == fields.unreadable;
    };
    if (std::ranges::none_of(readings_.fields, is_same)) readings_.fields.push_back(std::move(fields));
  }

  void charge(std::string_view value) {
    constexpr std::size_t spare_bytes = std::size_t{1} << 20;
    value_bytes_ += value.size();
    if (++value_count_ > max_values || value_bytes_ > spare_bytes + (message_.body ? message_.body->limit : 0)) {
      throw BadValue("the fields that the policy uses have too many values");
    }
  }

  static void check_reading_count(std::size_t count) {
    if (count > max_readings) throw BadValue(fmt::format("it has more than {} calls or readings", max_readings));
  }

  const Message& message_;
  const std::vector<std::string>& wanted_;
  std::set<std::string_view> groups_;
  KeyFilter filter_;

  // What each Found points into.
  policy::Fields exact_query_;
  std::optional<Content> query_;
  std::optional<Content> body_;
  std::list<std::vector<Operation>> parsed_;

  std::vector<const Node*> all_trees_;
  std::vector<const Node*> asides_;
  std::size_t graphql_bytes_ = 0;
  std::size_t reading_count_ = 1;
  std::size_t value_count_ = 0;
  std::size_t value_bytes_ = 0;
  Readings readings_;
};

}  // namespace

Readings read_fields(const Message& message, const std::vector<std::string>& wanted) {
  return RequestReader(message, wanted).read();
}

}  // namespace postern::gateway::inspect
