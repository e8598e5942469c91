// Any bytes as what a browser sends the hub before it is known: cookies, the hops that proxies name, and a cursor.
#include <array>
#include <string>

#include "audit/record/moment.h"
#include "fuzz/target.h"
#include "gateway/hub/server/evidence/search_cursor.h"
#include "gateway/hub/server/http/headers.h"
#include "grammar/text/text.h"

namespace {

using namespace postern;
using namespace postern::gateway;
using policy::IpAddress;

// One header for each line.
Head head_with(const char* name, std::string_view lines) {
  Head head;
  for (const std::string_view line : grammar::split(lines, "\n")) head.headers.push_back({name, std::string(line)});
  return head;
}

void as_cookies(std::string_view bytes) {
  Head head = head_with("Cookie", bytes);
  const std::string value(hub::cookie_in(head, "session"));
  require(value.empty() || (bytes.find("session=" + value) != npos && value.find_first_of("; ") == npos));
  head.headers.insert(head.headers.begin(), {"cookie", "other=1; session=first"});
  require(hub::cookie_in(head, "session") == "first");
}

// Whatever a stranger writes, it is still taken for itself.
void as_hops(std::string_view bytes) {
  static const std::array proxies{*policy::IpRange::parse("192.0.2.0/24"), *policy::IpRange::parse("2001:db8::/32")};
  const IpAddress proxy = IpAddress::v4({192, 0, 2, 1});
  const IpAddress stranger = IpAddress::v4({198, 51, 100, 7});
  Head head = head_with("X-Forwarded-For", bytes);
  require(hub::client_behind(proxies, stranger, head) == stranger);
  const IpAddress named = hub::client_behind(proxies, proxy, head);
  require(IpAddress::parse(named.text()) == named);
  head.headers.push_back({"x-forwarded-for", "198.51.100.7, 2001:db8::1"});
  require(hub::client_behind(proxies, proxy, head) == stranger);
}

void as_cursor(std::string_view bytes) {
  const auto cursor = hub::SearchCursor::parse(bytes);
  if (!cursor) return;
  require(cursor->text() == bytes && cursor->log >= 0 && cursor->seq >= 0);
  require(audit::record_time(audit::read_record_time(cursor->time).value()) == cursor->time);
}

}  // namespace

void try_input(std::string_view input) {
  as_cookies(input);
  as_hops(input);
  as_cursor(input);
}
