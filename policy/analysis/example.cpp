#include "policy/analysis/example.h"

#include <algorithm>

#include <fmt/format.h>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/analysis/languages.h"
#include "policy/decide/git.h"
#include "policy/ir/fields.h"
#include "policy/query/actions.h"
#include "policy/shell/judgement.h"

namespace postern::policy::analysis {
namespace {

using grammar::shell_word;
using Words = std::vector<std::string>;

std::string shell_path(const std::string& path) {
  if (path == "~") return path;
  return path.starts_with("~/") ? "~/" + shell_word(path.substr(2)) : shell_word(path);
}

std::string path_as_typed(const std::string& path) {
  for (const std::string_view workspace : {workspace_apart, workspace_in_home}) {
    const auto rest = path_within(workspace, path);
    if (!rest) continue;
    const bool needs_dot =
        rest->empty() || rest->starts_with("/-") || rest->starts_with("/~") || rest->starts_with("/ ");
    return needs_dot ? "." + std::string(*rest) : std::string(rest->substr(1));
  }
  if (const auto rest = path_within(home_folder, path)) return "~" + std::string(*rest);
  return path.empty() ? "/" : path;
}

// Where a field has both a text and a number, either may be what matters.
enum class Values { texts, numbers, zeros };

class Speller {
 public:
  Speller(const Point& point, Space& space) : point_(point), space_(space), dimensions_(space.dimensions()) {}

  std::vector<Example> spell(Subject subject) {
    if (subject == Subject::network) add_network();
    if (subject == Subject::file) add_file();
    if (subject == Subject::tool) add({"tool", at(dimensions_.tool)});
    if (subject == Subject::exec) {
      Words words = words_of(at(dimensions_.command));
      words.insert(words.begin(), "exec");
      add(words);
    }
    return std::move(examples_);
  }

 private:
  const std::string& at(DimensionId id) const { return space_.logic().value(point_, id); }

  void add_file() {
    const std::string path = path_as_typed(at(dimensions_.file));
    const bool is_write = space_.holds_at(space_.is_write(), point_);
    add({is_write ? "write" : "read", path});
    if (is_write && space_.holds_at(space_.in_shell_text(), point_)) {
      add({"shell", "echo > " + shell_path(path)});
    }
  }

  void add_network() {
    const std::optional<IpAddress> address = IpAddress::parse(at(dimensions_.address));
    const bool is_literal = address && space_.holds_at(space_.host_is_address(), point_);
    // An address alone reads better than with a name that has nothing to do with it.
    if (address && !point_.contains(dimensions_.host)) add_endpoint(Host(*address).text());
    if (is_literal) add_endpoint(Host(*address).text());
    if (is_literal) add_endpoint(at(dimensions_.host));
    gives_address_ = address.has_value();
    if (!is_literal) add_endpoint(at(dimensions_.host));
  }

  void add_endpoint(const std::string& host) {
    const std::string& port = at(dimensions_.port);
    if (at(dimensions_.form) == form::connection) return add({"connect", host + ":" + port});

    const std::string authority = port == "443" || port == "80" ? host : host + ":" + port;
    const std::string origin = (port == "80" ? "http://" : "https://") + authority;
    const std::string& path = at(dimensions_.path);
    if (const auto git = as_git_request(at(dimensions_.method), path)) {
      const std::size_t end = git->kind ? path.rfind('/') : path.size() - git_discovery.size();
      const std::string repository = (port == "80" ? origin : authority) + path.substr(0, end);
      if (at(dimensions_.form) == form::ref) return add({"push", repository, ref_as_typed()});
      if (git->kind != RuleKind::push) add({"fetch", repository}, field::git_service);
    }
    add({"http", at(dimensions_.method), origin + path});
  }

  std::string ref_as_typed() const {
    const std::string& ref = at(dimensions_.ref);
    const std::string name = ref.substr(std::min(ref.size(), full_ref("").size()));
    return full_ref(name) == ref && !name.starts_with('-') ? name : ref;
  }

  std::optional<std::string> value_of(const Space::Field& field, Values values) const {
    const bool has_text = point_.contains(field.text);
    const bool has_number = point_.contains(field.number);
    if (has_text && (values == Values::texts || (values == Values::numbers && !has_number)))
      return at(field.text).substr(1);
    if (has_text || has_number) return at(field.number);
    return std::nullopt;
  }

  void add(const Words& query, std::string_view implied_field = {}) {
    for (const Values values : {Values::numbers, Values::texts, Values::zeros}) {
      Example example{query, path_within(workspace_in_home, at(dimensions_.file)).has_value()};
      const auto give = [&](const std::string& name, const std::string& value) {
        example.words.insert(example.words.end(),
                             {example.words.size() == query.size() ? "given" : "and", name, "=", value});
      };
      for (const auto& [name, field] : space_.fields()) {
        if (const auto value = value_of(field, values); value && name != implied_field) give(name, *value);
      }
      if (gives_address_) give("address", at(dimensions_.address));
      if (point_.contains(dimensions_.time)) give("time", at(dimensions_.time));
      if (std::ranges::find(examples_, example) == examples_.end()) examples_.push_back(std::move(example));
    }
  }

  const Point& point_;
  Space& space_;
  const Space::Dimensions& dimensions_;
  bool gives_address_ = false;
  std::vector<Example> examples_;
};

Surroundings surroundings_of(const Example& example, Time now) {
  const std::string_view workspace = example.workspace_in_home ? workspace_in_home : workspace_apart;
  return {empty_file_system(), {std::string(workspace), std::string(home_folder)}, "", now};
}

Decision check_shell(const Policy& policy, const Query& query, Surroundings here) {
  Givens givens = read_givens(query);
  here.time = givens.time.value_or(here.time);
  const shell::Judgement judgement = shell::judge(
      policy, {.text = query.words.front(), .folder = here.roots.workspace, .fields = std::move(givens.fields)}, here);
  Decision decision = judgement.finding && judgement.finding->answer ? judgement.finding->answer->decision : Decision();
  decision.verdict = judgement.verdict;
  return decision;
}

}  // namespace

std::string Example::text() const {
  Words quoted(words.size());
  std::ranges::transform(words, quoted.begin(), shell_word);
  if (words.at(0) == "read" || words.at(0) == "write") quoted.at(1) = shell_path(words.at(1));
  return grammar::printable(fmt::format("{}", fmt::join(quoted, " ")));
}

std::vector<Example> examples_at(const Point& point, Subject subject, Space& space) {
  return Speller(point, space).spell(subject);
}

std::optional<Decision> check(const Policy& policy, const Example& example, Time now) {
  const Surroundings here = surroundings_of(example, now);
  try {
    const Query query = parse_query(example.words);
    return query.kind == "shell" ? check_shell(policy, query, here) : answer(policy, query, here).decision;
  } catch (const grammar::BadValue&) {
    return std::nullopt;
  }
}

}  // namespace postern::policy::analysis
