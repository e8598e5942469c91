#include "policy/compile/compile.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "policy/compile/compile_text.h"
#include "policy/compile/rules.h"
#include "policy/ir/hub_approvers.h"
#include "policy/ir/setting.h"
#include "policy/query/written.h"

namespace postern::policy {
namespace {

namespace syntax = grammar::gate;

// Folds layer after layer into one policy, and keeps each from loosening what it may not.
class Merger {
 public:
  Merger(grammar::Diagnostics& diagnostics, LongLists long_lists) : scope_(diagnostics, long_lists) {}

  void add(const LayerText& text) {
    layer_ = text.layer;
    trusted_ = text.trusted;
    above_ = parts_.settings;
    set_here_.clear();
    // A file that a higher layer has loaded is in force already.
    units_.clear();
    for (const Unit& unit : text.units) {
      if (loaded_.insert(unit.identity).second) units_.push_back(&unit);
    }
    // Definitions go before their uses, so the order of statements never matters.
    add_each<syntax::Version, syntax::List, syntax::Approver, syntax::Setting, syntax::Credential, syntax::Rule,
             syntax::Waiver, syntax::Expectation>();
    if (const auto& origin = parts_.settings.origin(Setting::backend); origin && layer_ < Layer::user) {
      parts_.imposed_backend = {parts_.settings.text(Setting::backend), *origin};
    }
  }

  Policy::Parts take() { return std::move(parts_); }

 private:
  struct NamedRule {
    Layer layer;
    Origin origin;
    std::vector<std::size_t> positions;  // Of its copies in the policy. None if it was ignored.
  };

  template <typename Node, typename... Later>
  void add_each() {
    for (const Unit* unit : units_) {
      scope_.enter(*unit);
      for (const syntax::Statement& statement : unit->syntax.statements) {
        if (const auto* node = std::get_if<Node>(&statement.node)) add(statement, *node);
      }
    }
    if constexpr (sizeof...(Later) > 0) add_each<Later...>();
  }

  bool may_use(std::string_view ability) const { return trusted_ && !above_.withholds(ability); }

  // Warns that `what` is ignored, if this layer may not use `ability`.
  bool permits(std::string_view ability, const grammar::Span& span, std::string_view what) {
    if (may_use(ability)) return true;
    if (above_.withholds(ability)) {
      const Origin& seal = *above_.origin(Setting::sealed);
      scope_.warning(span, fmt::format("{} is ignored, because of the seal at {}:{}", what, seal.file, seal.line));
    } else {
      scope_.warning(span, fmt::format("{} is ignored, because the project's policy is not trusted", what),
                     "read it, then run `postern trust`");
    }
    return false;
  }

  void add(const syntax::Statement& /*statement*/, const syntax::Version& version) {
    if (version.number.text == "1") return;
    scope_.error(version.number.span,
                 fmt::format("this Postern does not read version {} of the language", version.number.text),
                 "it reads `postern 1`");
  }

  void add(const syntax::Statement& statement, const syntax::List& list) { scope_.define(statement, list); }

  void add(const syntax::Statement& statement, const syntax::Approver& written) {
    if (layer_ == Layer::hub) return add_hub_approver(statement, written);
    Approver approver = compile_approver(written, scope_);
    approver.origin = scope_.origin_of(statement);
    for (const Approver& earlier : parts_.approvers) {
      const bool has_key = std::ranges::count(keys_of(earlier), approver.key) > 0;
      if (earlier.name == approver.name) {
        if (!has_key && earlier.key != approver.key) scope_.redefined(written.name, earlier.origin);
        return;
      }
      if (has_key) {
        scope_.error(written.key.span, fmt::format("`{}` has this key too", earlier.name), "one key is one person");
      }
    }
    approver_names_.emplace_back(written.name.text);
    if (permits("approver", statement.start, "this approver")) parts_.approvers.push_back(std::move(approver));
  }

  // People add their own keys at a hub, so a key that is taken must not make the whole rule set unusable.
  void add_hub_approver(const syntax::Statement& statement, const syntax::Approver& written) {
    Approver line = compile_hub_approver(written, scope_);
    const std::string& holder = hub_key_holders_.try_emplace(line.key, line.name).first->second;
    if (!line.key.empty() && holder != line.name) {
      scope_.warning(written.key.span, fmt::format("this key is ignored, because `{}` has it too", holder),
                     "one key is one person");
      line.key.clear();
    }
    const auto [place, is_new] = hub_approver_places_.try_emplace(line.name, parts_.approvers.size());
    if (is_new) {
      approver_names_.emplace_back(written.name.text);
      parts_.approvers.push_back({.name = line.name, .origin = scope_.origin_of(statement)});
    }
    add_hub_key(parts_.approvers[place->second], line.key);
  }

  void add(const syntax::Statement& statement, const syntax::Setting& written) {
    const auto table = setting_table();
    const auto info = std::ranges::find(table, written.key.text, &SettingInfo::name);
    if (info == table.end()) {
      std::vector<std::string_view> names(table.size());
      std::ranges::transform(table, names.begin(), &SettingInfo::name);
      return scope_.error(written.key.span, fmt::format("there is no setting named `{}`", written.key.text),
                          grammar::suggest(written.key.text, names));
    }
    std::vector<std::string> words;
    for (const syntax::Word& word : written.values) {
      scope_.expand(word, [&](const Value& value) { words.emplace_back(value.text); });
    }
    scope_.attempt((written.values.empty() ? written.key : written.values.front()).span,
                   [&] { set(info->setting, parse_setting(info->setting, words), statement, written); });
  }

  void set(Setting setting, const SettingValue& value, const syntax::Statement& statement,
           const syntax::Setting& written) {
    const syntax::Word& key = written.key;
    if (info_of(setting).type == SettingType::refusals) {
      if (!permits_joining(setting, key.span)) return;
      std::vector<std::string> joined = std::get<std::vector<std::string>>(value);
      std::ranges::copy(parts_.settings.list(setting), std::back_inserter(joined));
      return parts_.settings.set(setting, parse_setting(setting, joined), scope_.origin_of(statement));
    }
    const auto [entry, is_new] = set_here_.try_emplace(setting, value, scope_.origin_of(statement));
    const auto& [earlier_value, origin] = entry->second;
    if (!is_new) {
      if (earlier_value == value || written.is_implied) return;
      return scope_.error(key.span,
                          fmt::format("`{}` is set to another value at {}:{}", key.text, origin.file, origin.line));
    }
    const bool is_looser = !is_at_least_as_tight(setting, value, above_.value(setting));
    if (is_looser && written.is_implied && (above_.origin(setting) || !may_use("set"))) return;
    if (!is_looser || permits_loosening(setting, key.span)) parts_.settings.set(setting, value, origin);
  }

  // A list that is kept from the project's layer, as the witnesses are, makes the gate act on each entry.
  bool permits_joining(Setting setting, const grammar::Span& span) {
    const Layer lowest = info_of(setting).lowest_to_loosen;
    if (lowest == Layer::project) return true;
    if (layer_ <= lowest) return permits("set", span, "this setting");
    scope_.warning(span, "this is ignored, because only the managed or the user's layer can add to it");
    return false;
  }

  bool permits_loosening(Setting setting, const grammar::Span& span) {
    const Layer lowest = info_of(setting).lowest_to_loosen;
    if (const auto& higher = above_.origin(setting)) {
      scope_.warning(
          span, fmt::format("this is ignored, because it would loosen what {}:{} sets", higher->file, higher->line));
    } else if (layer_ > lowest && lowest == Layer::hub) {
      scope_.warning(span, "this is ignored, because only a hub's rule set can loosen it");
    } else if (layer_ > lowest) {
      scope_.warning(span, fmt::format("this is ignored, because only the managed {}layer can loosen it",
                                       lowest == Layer::user ? "or the user's " : ""));
    } else {
      return permits("set", span, "this looser setting");
    }
    return false;
  }

  void add(const syntax::Statement& statement, const syntax::Credential& written) {
    Credential credential = compile_credential(written, scope_);
    credential.origin = scope_.origin_of(statement);
    const auto earlier = std::ranges::find(parts_.credentials, credential.name, &Credential::name);
    if (earlier != parts_.credentials.end()) {
      if (earlier->origin.text != statement.text) scope_.redefined(written.name, earlier->origin);
    } else if (permits("credential", statement.start, "this credential")) {
      parts_.credentials.push_back(std::move(credential));
    }
  }

  void add(const syntax::Statement& statement, const syntax::Rule& written) {
    Rule rule = compile_rule(written, approver_names_, scope_);
    rule.layer = layer_;
    rule.origin = scope_.origin_of(statement);
    rule.tighten_only = !may_use("allow");
    NamedRule* name = written.name ? define(*written.name, rule.origin) : nullptr;

    if (rule.verdict == Verdict::allow && !permits("allow", written.verdict.span, "this `allow`")) return;
    if (rule.reaches_private && !permits("private", written.verdict.span, "this rule's `private`")) {
      rule.reaches_private = false;
    }
    if (name != nullptr) name->positions.push_back(parts_.rules.size());
    parts_.rules.push_back(std::move(rule));
  }

  NamedRule* define(const syntax::Word& name, const Origin& origin) {
    if (layer_ != Layer::builtin && !scope_.check_name(name)) return nullptr;
    if (name.text.starts_with('-')) {
      scope_.error(name.span, "a rule's name cannot start with `-`", "such names are kept for the rules of flags");
      return nullptr;
    }
    NamedRule& named = named_rules_.try_emplace(name.text, NamedRule{layer_, origin}).first->second;
    if (named.layer == layer_ && named.origin.text == origin.text) return &named;
    scope_.redefined(name, named.origin);
    return nullptr;
  }

  const NamedRule* find_rule(const syntax::Word& name) {
    if (const auto found = named_rules_.find(name.text); found != named_rules_.end()) return &found->second;
    std::vector<std::string_view> names;
    names.reserve(named_rules_.size());
    for (const auto& [known, rule] : named_rules_) names.emplace_back(known);
    scope_.unknown(scope_.at(name.span), "rule", name.text, names);
    return nullptr;
  }

  void add(const syntax::Statement& statement, const syntax::Waiver& written) {
    const NamedRule* named = find_rule(written.rule);
    if (named == nullptr || !permits("waive", statement.start, "this waiver")) return;
    if (named->layer != layer_ && named->layer != Layer::builtin) {
      return scope_.error(written.rule.span,
                          fmt::format("`{}` belongs to the {} layer", written.rule.text, name_of(named->layer)),
                          "only a built-in rule or one of the same layer can be waived");
    }
    for (const std::size_t position : named->positions) {
      Rule& rule = parts_.rules[position];
      rule.exceptions.push_back(compile_waiver(written, rule, scope_));
      rule.exceptions.back().waiver->origin = scope_.origin_of(statement);
    }
  }

  void add(const syntax::Statement& /*statement*/, const syntax::Expectation& written) {
    scope_.attempt(written.words.front().span, [&] { check_query(query_of(written)); });
    if (written.rule) find_rule(*written.rule);
  }

  Scope scope_;
  Policy::Parts parts_;
  std::set<std::string> loaded_;
  std::vector<std::string_view> approver_names_;  // Ignored ones too: a quorum that needs them cannot be met.
  std::map<std::string, std::string> hub_key_holders_;
  std::map<std::string, std::size_t> hub_approver_places_;
  std::map<std::string, NamedRule> named_rules_;

  // The layer that is being added.
  Layer layer_ = Layer::builtin;
  bool trusted_ = true;
  std::vector<const Unit*> units_;
  Settings above_;
  std::map<Setting, std::pair<SettingValue, Origin>> set_here_;
};

}  // namespace

std::shared_ptr<const Policy> compile(const std::vector<LayerText>& layers, grammar::Diagnostics& diagnostics,
                                      LongLists long_lists) {
  const LayerText builtin = gather(Layer::builtin, {"std:credentials", "std:protected"}, {}, diagnostics);
  Merger merger(diagnostics, long_lists);
  merger.add(builtin);
  for (const LayerText& layer : layers) merger.add(layer);
  return diagnostics.has_errors() ? nullptr : std::make_shared<const Policy>(merger.take());
}

std::shared_ptr<const Policy> compile_text(std::string text) {
  const FileReader read = [&](const std::filesystem::path& path, std::size_t /*limit*/) {
    if (path != "policy.gate") throw grammar::BadValue("this policy can read no files");
    return FileContent{path, text};
  };
  grammar::Diagnostics diagnostics;
  if (auto policy = compile({gather(Layer::user, {"policy.gate"}, read, diagnostics)}, diagnostics)) return policy;
  throw std::runtime_error(render(diagnostics));
}

}  // namespace postern::policy
