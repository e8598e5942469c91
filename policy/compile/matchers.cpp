#include "policy/compile/matchers.h"

#include <algorithm>

#include <fmt/core.h>

#include "grammar/text/text.h"
#include "policy/ir/fields.h"
#include "policy/ir/host_set.h"
#include "policy/ir/names.h"
#include "policy/net/url.h"

namespace postern::policy {
namespace {

namespace syntax = grammar::gate;
using grammar::BadValue;
using Test = Condition::Test;

const std::vector<std::string_view>& usual_methods() {
  static const std::vector<std::string_view> methods{"GET",   "HEAD",    "POST",  "PUT",    "DELETE",
                                                     "PATCH", "OPTIONS", "TRACE", "UPGRADE"};
  return methods;
}

bool is_usual_method(std::string_view text) {
  return std::ranges::find(usual_methods(), text) != usual_methods().end();
}

class MatcherCompiler {
 public:
  MatcherCompiler(PatternPlace place, Scope& scope) : place_(place), scope_(scope) {}

  Matcher compile(const syntax::Matcher& written) {
    if (written.second.empty()) {
      add_patterns(written.first);
    } else if (place_.kind == RuleKind::http && !starts_with_host(written)) {
      add_methods(written.first);
      std::vector<syntax::Pattern> patterns;
      for (const syntax::Word& word : written.second) patterns.push_back({word});
      add_patterns(patterns);
    } else {
      refuse_second_list(written);
    }
    for (const syntax::Qualifier& qualifier : written.qualifiers) add_qualifier(qualifier);
    for (const syntax::Condition& condition : written.conditions) add_condition(condition);
    return std::move(matcher_);
  }

 private:
  static bool starts_with_host(const syntax::Matcher& written) {
    const std::string& text = written.first.front().word.text;
    return !text.starts_with('@') && text.find_first_of(".:/") != std::string::npos;
  }

  void refuse_second_list(const syntax::Matcher& written) {
    const syntax::Word& word = written.second.front();
    const std::string& previous = written.first.back().word.text;
    std::string help = "put a comma between patterns, and double quotes around one with a space";
    if (const auto keyword = grammar::near_miss(word.text, {"private", "except", "because", "until", "record"})) {
      help = fmt::format("did you mean `{}`?", *keyword);
    } else if (is_network(place_.kind) && is_usual_method(previous)) {
      help = "only `http` rules have methods";
    } else if (place_.kind == RuleKind::exec) {
      help = word.text.starts_with('-') ? fmt::format("write `with {}`", word.text)
                                        : fmt::format("for a subcommand, write `\"{} {}\"`", previous, word.text);
    }
    scope_.error(word.span, fmt::format("expected a comma or a clause, found `{}`", word.text), help);
  }

  void add_methods(const std::vector<syntax::Pattern>& written) {
    syntax::Words words;
    for (const syntax::Pattern& each : written) {
      if (each.like) scope_.error(each.word.span, "only `exec` and `connect` rules have `like`");
      words.push_back(each.word);
      const auto meant = grammar::near_miss(each.word.text, usual_methods());
      if (meant && *meant != grammar::upper_case(each.word.text)) {
        scope_.warning(each.word.span, fmt::format("`{}` is an unusual method", each.word.text),
                       fmt::format("did you mean `{}`?", *meant));
      }
    }
    matcher_.methods = scope_.parse_all(words, [](std::string_view text) {
      if (text == "*") throw BadValue("`*` is not a method", "a rule without methods covers them all");
      if (text == "CONNECT") throw BadValue("a tunnel is not judged as a request", "write a `connect` rule");
      return parse_method(text);
    });
    std::ranges::sort(matcher_.methods);
  }

  void add_patterns(const std::vector<syntax::Pattern>& written) {
    for (const syntax::Pattern& each : written) {
      scope_.expand(each.word, [&](const Value& value) {
        if (each.like) {
          matcher_.patterns.push_back(parse_like_pattern(value.text, place_.kind));
        } else {
          add_pattern(value);
        }
      });
    }
    if (packed_)
      matcher_.patterns.emplace_back(NetworkPattern{{HostPattern::Packed{std::move(packed_)}, packed_ports_}});
    if (matcher_.patterns.empty() && !scope_.diagnostics().has_errors()) {
      scope_.warning(written.front().word.span, "this list is empty, so nothing matches it");
    }
  }

  void add_pattern(const Value& value) {
    if (place_.kind == RuleKind::http && is_usual_method(value.text)) {
      throw BadValue(fmt::format("`{}` is a method, and a host belongs here", value.text),
                     "write the methods, a space and the hosts: `GET, HEAD a.com`. `*` is every host");
    }
    matcher_.patterns.push_back(parse_pattern(value.text, place_));

    const auto* network = std::get_if<NetworkPattern>(&matcher_.patterns.back());
    if (network != nullptr && pack(*network)) return matcher_.patterns.pop_back();
    const auto* range = network != nullptr ? std::get_if<IpRange>(&network->host.hosts) : nullptr;
    constexpr unsigned narrow = 96 + 16;
    if (range != nullptr && place_.verdict != Verdict::deny && !place_.in_exception && range->prefix >= narrow &&
        classify(range->first) == AddressClass::forbidden) {
      scope_.diagnostics().warning(value.location(), "no rule can open a link-local, metadata or reserved address");
    }
  }

  // Returns whether it was taken.
  bool pack(const NetworkPattern& pattern) {
    const HostPattern& host = pattern.host;
    const bool is_plain = std::holds_alternative<HostPattern::Name>(host.hosts) ||
                          std::holds_alternative<HostPattern::Subdomains>(host.hosts);
    if (scope_.long_lists() != LongLists::packed || matcher_.patterns.size() <= patterns_before_packing || !is_plain ||
        pattern.path || host.names_loopback() || (packed_ && host.ports != packed_ports_)) {
      return false;
    }
    if (!packed_) {
      packed_ = std::make_shared<HostSet>();
      packed_ports_ = host.ports;
    }
    packed_->add(host.text());
    return true;
  }

  void add_qualifier(const syntax::Qualifier& written) {
    const bool is_with = written.keyword.text == "with";
    const RuleKind owner = is_with ? RuleKind::exec : RuleKind::push;
    if (place_.kind != owner) {
      scope_.error(written.keyword.span,
                   fmt::format("only `{}` rules have `{}`", name_of(owner), written.keyword.text));
    } else if (is_with) {
      matcher_.flags.push_back(scope_.parse_all(written.values, parse_flag));
    } else if (!matcher_.refs.empty()) {
      scope_.error(written.keyword.span, "`to` is given twice", "write the refs as one comma list");
    } else {
      matcher_.refs = scope_.parse_all(written.values, parse_ref_pattern);
    }
  }

  void add_condition(const syntax::Condition& written) {
    Condition condition{.test = named<Test>(written.test.text).value()};
    scope_.attempt(written.field.span, [&] { condition.field = parse_field_of(place_.kind, written.field.text); });
    if (condition.test >= Test::less) {
      scope_.attempt(written.values.back().span, [&] { condition.number = parse_number(written.values); });
    } else {
      condition.patterns = scope_.parse_all(written.values, parse_value_pattern);
    }

    const auto is_boolean = [](const TextGlob& value) { return value.text() == "true" || value.text() == "false"; };
    if (condition.field == field::push_delete &&
        (condition.test > Test::differs || !std::ranges::all_of(condition.patterns, is_boolean))) {
      scope_.error(written.field.span, "`push.delete` is always `true` or `false`", "write `push.delete = true`");
    }
    matcher_.conditions.push_back(std::move(condition));
  }

  static Decimal parse_number(const syntax::Words& words) {
    if (words.size() > 1) throw BadValue("a comparison takes one number", "write a number without commas");
    // The log holds it in its plainest form, whose exponent may be longer.
    const auto number = Decimal::parse(words.front().text);
    if (number && Decimal::parse(number->text())) return *number;
    throw BadValue(fmt::format("`{}` is not a number", words.front().text), "write one such as 5000 or -0.25");
  }

  PatternPlace place_;
  Scope& scope_;
  Matcher matcher_;
  std::shared_ptr<HostSet> packed_;
  std::vector<std::uint16_t> packed_ports_;
};

}  // namespace

Matcher compile_matcher(const syntax::Matcher& written, PatternPlace place, Scope& scope) {
  return MatcherCompiler(place, scope).compile(written);
}

std::string parse_field_of(RuleKind kind, std::string_view text) {
  std::string name = parse_field(text);
  const FieldSource source = source_of(name);
  const bool applies = source == FieldSource::run || (source == FieldSource::head && is_network(kind)) ||
                       (source == FieldSource::body && is_network(kind) && !is_git(kind)) ||
                       (source == FieldSource::push && kind == RuleKind::push);
  if (!applies) throw BadValue(fmt::format("a `{}` action has no field `{}`", name_of(kind), name));
  return name;
}

}  // namespace postern::policy
