#include "gateway/credentials/outgoing.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "audit/encoding/encoding.h"
#include "gateway/credentials/authentication.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/net/percent.h"

namespace postern::gateway {
namespace {

using Use = CredentialUse::Kind;
constexpr auto absent = std::string_view::npos;
// More are no attempt to log in, and each may grow threefold.
constexpr std::size_t max_places_in_body = 256;

// The field that `parameter` gives exactly this value. A server may end a parameter at `;`, so one with that is none.
std::string query_field(std::string_view parameter, const std::string& value) {
  const auto decoded = policy::decode_form(parameter);
  if (!decoded || decoded->size() != 1 || decoded->front().second != value || parameter.find(';') != absent) return {};
  return "query." + decoded->front().first;
}

// Only the plain reading counts. What merely some servers would see there is, to the others, part of another field.
std::set<std::string> values_in(std::string_view method, const inspect::Body& body,
                                const std::vector<std::string>& fields) try {
  constexpr std::string_view group = "body.";
  std::vector<std::string_view> paths;
  inspect::KeyFilter filter;
  for (const std::string_view field : fields) {
    if (field.starts_with(group)) filter.add_path(paths.emplace_back(field.substr(group.size())));
  }
  if (paths.empty()) return {};
  const inspect::Content content = inspect::body_content(method, body, filter);
  std::set<std::string> values;
  for (const std::string_view path : paths) {
    for (const std::string_view value : inspect::look_up(content.documents.front(), path).values) values.emplace(value);
  }
  return values;
} catch (const grammar::BadValue&) {
  return {};
}

std::string spelled_for(const inspect::Body& body, const std::string& value) {
  if (grammar::lower_case(body.type).starts_with("multipart/")) return value;
  const std::size_t first = body.bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return body.bytes[first] == '{' || body.bytes[first] == '[' ? json_escaped(value) : policy::percent_encoded(value);
}

// Deals with one secret. In a query or a body its placeholder must be a field's whole value: next to an escape of the
// command's choosing, the server would read the value changed, and its echo would not be known again.
class Filler {
 public:
  Filler(const Secret& secret, const Binding* binding, bool over_verified_tls, Filled& filled)
      : secret_(secret), binding_(binding), over_verified_tls_(over_verified_tls), filled_(filled) {}

  void fill(const Outgoing& request) {
    if (mentions(request.path, secret_)) note(false);
    if (filled_.query && mentions(*filled_.query, secret_)) fill_query(*filled_.query);
    for (Header& header : filled_.headers) fill_header(header);
    inspect::Body body = request.body;
    if (filled_.body) body.bytes = *filled_.body;
    if (mentions(body.bytes, secret_)) fill_body(request.method, body);
  }

 private:
  bool is_named(const std::string& field) const {
    return binding_ != nullptr && std::ranges::count(binding_->fields, field) > 0;
  }

  // Returns whether the value goes there.
  bool note(bool is_in_its_field) {
    Use kind = is_in_its_field ? Use::swap : Use::other_field;
    if (!over_verified_tls_) kind = Use::no_tls;
    if (binding_ == nullptr) kind = Use::other_host;
    const CredentialUse use{secret_.name, kind};
    if (std::ranges::count(filled_.uses, use) == 0) filled_.uses.push_back(use);
    return kind == Use::swap;
  }

  void fill_header(Header& header) {
    const Authorization authorization = Authorization::parse(header.value);
    // A value may itself be an encoded pair, and its placeholder then stands after `Basic` as it is.
    const bool is_plain = header.value.find(secret_.placeholder) != absent;
    const std::optional<std::string> basic = is_plain ? std::nullopt : authorization.basic();
    if (!is_plain && (!basic || basic->find(secret_.placeholder) == absent)) return;
    const std::string field = "header." + grammar::lower_case(header.name);
    // Anything else after `Basic` could shift the value, so that the server decodes it to other bytes.
    const bool is_shifted =
        is_plain && grammar::lower_case(authorization.scheme) == "basic" && authorization.token != secret_.placeholder;
    if (!note(!is_shifted && (is_standard_authentication(field) || is_named(field)))) return;
    std::string value = swapped(basic ? *basic : header.value, {{secret_.placeholder, secret_.value}});
    if (basic) {
      Swap echo{audit::to_base64(value), std::string(authorization.token)};
      value = fmt::format("{} {}", authorization.scheme, echo.from);
      filled_.echoes.push_back(std::move(echo));
    }
    header.value = std::move(value);
  }

  void fill_query(std::string& query) {
    std::string result;
    for (std::size_t start = 0; start <= query.size();) {
      const std::size_t end = std::min(query.find('&', start), query.size());
      const std::string_view parameter = std::string_view(query).substr(start, end - start);
      if (start > 0) result += '&';
      if (mentions(parameter, secret_) && note(is_named(query_field(parameter, secret_.placeholder)))) {
        result.append(parameter.substr(0, parameter.find('=') + 1)).append(policy::percent_encoded(secret_.value));
      } else {
        result.append(parameter);
      }
      start = end + 1;
    }
    query = std::move(result);
  }

  // Each placeholder in a copy of the body gets a mark of its own, and the parser of conditions says which marks are in
  // the named fields. So a field is the same thing to a rule and to a credential, and every other byte stays as it is.
  void fill_body(std::string_view method, inspect::Body body) {
    if (binding_ == nullptr || binding_->fields.empty() || !body.is_whole) {
      note(false);
      return;
    }
    const std::string spelling = body.bytes.find(secret_.placeholder) != absent
                                     ? secret_.placeholder
                                     : policy::percent_encoded(secret_.placeholder);
    const std::string value = spelled_for(body, secret_.value);
    std::vector<std::string_view> gaps;
    std::string_view rest = body.bytes;
    for (std::size_t at = 0; gaps.size() < max_places_in_body && (at = rest.find(spelling)) != absent;) {
      gaps.push_back(rest.substr(0, at));
      rest.remove_prefix(at + spelling.size());
    }
    if (mentions(rest, secret_)) note(false);

    const std::string stem = "m" + random_word(16);
    const auto mark = [&](std::size_t place) { return stem + std::to_string(place); };
    std::string text;
    for (std::size_t i = 0; i < gaps.size(); ++i) text.append(gaps[i]).append(mark(i));
    body.bytes = text.append(rest);
    body.limit = std::max(body.limit, text.size());
    const std::set<std::string> named = values_in(method, body, binding_->fields);

    text.clear();
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      text.append(gaps[i]).append(note(named.contains(mark(i))) ? value : spelling);
    }
    text.append(rest);
    filled_.body = std::move(text);
  }

  const Secret& secret_;
  const Binding* binding_;
  bool over_verified_tls_;
  Filled& filled_;
};

}  // namespace

// Clients differ in whether they escape a colon.
bool mentions(std::string_view text, const Secret& secret) {
  return text.find(secret.placeholder) != absent ||
         (secret.placeholder.find(':') != absent && text.find(policy::percent_encoded(secret.placeholder)) != absent);
}

Filled fill_in(const Outgoing& request, const Vault& vault, const Bindings& bindings, bool over_verified_tls) {
  Filled filled{.query = request.query, .headers = request.headers};
  for (const Secret& secret : vault.secrets()) {
    Filler(secret, bindings.find(secret), over_verified_tls, filled).fill(request);
  }
  return filled;
}

}  // namespace postern::gateway
