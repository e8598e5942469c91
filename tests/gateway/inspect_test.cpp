#include <fmt/format.h>
#include <gmock/gmock.h>

#include "gateway/inspect/push.h"
#include "gateway/inspect/readings.h"
#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"

namespace postern::gateway::inspect {
namespace {

using namespace std::string_literals;

constexpr const char* json_type = "application/json";
constexpr const char* form_type = "application/x-www-form-urlencoded";
constexpr const char* multipart_type = "multipart/form-data; boundary=X";

struct Sent {
  std::string wanted;
  std::string body;
  // The readings, between bars. In each: a field's values between commas, `-` if all are absent, `?` if unreadable.
  std::string expected;
  std::string type = json_type;
  std::string query;
  std::string method = "POST";
};

void expect_readings(const std::vector<Sent>& cases) {
  for (const Sent& sent : cases) {
    const auto names = grammar::split(sent.wanted, " ");
    const Message message{sent.method, sent.query, Body{.bytes = sent.body, .type = sent.type, .limit = 1U << 20}};
    std::vector<std::string> readings;
    for (const policy::Fields& fields : read_fields(message, {names.begin(), names.end()}).fields) {
      std::vector<std::string> parts(fields.unreadable.size(), "?");
      for (const auto& [name, values] : fields.values) parts.push_back(fmt::to_string(fmt::join(values, ",")));
      readings.push_back(parts.empty() ? "-" : fmt::to_string(fmt::join(parts, " ")));
    }
    EXPECT_EQ(fmt::to_string(fmt::join(readings, "|")), sent.expected) << sent.body.substr(0, 200) << sent.query;
  }
}

std::string repeated(std::string_view text, std::size_t times) {
  return fmt::to_string(fmt::join(std::vector(times, text), ""));
}

TEST(Inspect, Json) {
  expect_readings({
      {"body.a", R"({"a": "x", "b": 2})", "x"},
      {"body.a", "\xef\xbb\xbf{\r\n\t\"\\u0061\": true}\r\n", "true"},
      {"body.a", R"({"b": {"a": 1}})", "-"},
      {"body.a", "", "-", ""},
      {"body.a", R"({"a": 5000.0000000000000000001})", "5000.0000000000000000001"},
      {"body.a", R"({"a": 123456789012345678901234567891})", "123456789012345678901234567891"},
      {"body.a", R"({"a": 5e3})", "5000,5e3"},
      {"body.a", R"({"a": null})", "null|-"},
      {"body.a", R"({"a": []})", "[]|-"},
      {"body.a", R"({"a": {"b": 1}})", "{}"},
      {"body.a", R"({"a": [1, [2]]})", "1,2"},
      {"body.a.b", R"({"a": [{"b": 1}, {"b": 2}]})", "1,2"},
      {"body.a.b", R"({"a": [{"b": 1}, {}]})", "1|-"},
      {"body.a.1.b", R"({"a": [{"b": 1}, {"b": 2}]})", "2"},
      {"body.a body.b", R"([{"a": 1, "b": 2}, {"a": 3}])", "1 2|3"},
      {"body.1.a", R"([{"a": 1}, {"a": 3}])", "3"},
      {"body.a", R"({"a": 1})", "1", "Application/Vnd.Api+JSON; Charset=\"UTF-8\""},
      {"body.a", R"({"a": 1})", "1", "application/json; charset=ISO-8859-1"},
      {"body.a", R"({"a": 1, "b": [)" + repeated("0,", 2 * max_nodes) + "0]}", "1"},
      {"body.a", repeated("[", max_depth) + repeated("]", max_depth), "-"},
  });
}

TEST(Inspect, WhatAServerCouldReadOtherwiseAddsReadings) {
  expect_readings({
      {"body.a", R"({"a": 1, "A": 2})", "1,2"},
      {"body.ask", R"({"a\u017f\u212a": 2})", "2|-"},
      {"body.dry_run", R"({"dryRun": true})", "true|-"},
      {"body.a", R"({"a": 1, "a\u0000x": 2})", "1,2"},
      {"body.a.b", R"({"a.b": 1})", "1|-"},
      {"body.a.b", R"({"a": {"b": 1}, "a_b": 2})", "1"},
      {"body.a", R"({"a": 1, "note": "&a=2&"})", "1,2"},
      {"body.a", R"({"a": 1})", "1,2", json_type, "a=2"},
      {"body.a", "", "2|-", "", "a=2"},
      {"query.a", R"({"a": 1})", "1,2", json_type, "a=2"},
      {"query.a", "", "2|-", "", "A=2"},
      {"query.a", "", "2|-", "", "b=1;a=2"},
      {"query.a[b]", "", "2", "", "a%5Bb%5D=2"},
      {"body.a", R"({"a": 1})", "1|-", form_type},
      {"body.a", R"({"a": 1})", "1|-", json_type, "", "GET"},
      {"body.a", "a=1", "1|-", form_type, "", "DELETE"},
      {"body.dry_run", "dry.run=1&+dry[run=2", "1,2|-", form_type},
  });
}

TEST(Inspect, WhatCannotBeReadStandsForEveryValue) {
  expect_readings({
      {"body.a", R"({"a": 1, "a": 1})", "?"},
      {"body.a", R"({"a": 1, "x": [{"k": 1, "\u006b": 2}]})", "?"},
      {"body.a", R"({"a": 1} {"a": 2})", "?"},
      {"body.a", "{\"a\": 1}\0x"s, "?"},
      {"body.a", "{\"a\": \"\xff\"}", "?"},
      {"body.a", "a=1", "?"},
      {"body.a", repeated("[", max_depth + 1) + repeated("]", max_depth + 1), "?"},
      {"body.a", R"({"a": [)" + repeated("0,", max_nodes) + "0]}", "?"},
      {"body.a", "[" + repeated("{},", max_readings) + "{}]", "?"},
      {"body.a", "{}" + repeated(" ", 1U << 20), "?"},
      {"body.a", "{}", "?", ""},
      {"body.a", "{}", "?", "text/plain"},
      {"body.a", "{}", "?", "application/json,text/plain"},
      {"body.a", "{}", "?", "application/json; charset=utf-7"},
      {"body.a", "{}", "?", "application/json; charset=utf-8; charset=utf-16"},
      {"body.a", "{}", "?", json_type, "x=%"},
      {"body.a", R"({"a": 1} x)", "?", form_type},
      {"body.a", R"(/**/{"a": 1})", "?", form_type},
      {"body.a", "a=%zz", "?", form_type},
      {"body.a", "a=%e9", "?", form_type + "; charset=iso-8859-1"s},
      {"body.a", "a" + repeated("[a]", max_depth) + "=1", "?", form_type},
  });
}

TEST(Inspect, Forms) {
  const auto part = [](const std::string& parameters, const std::string& value) {
    return "--X\r\nContent-Disposition: form-data; " + parameters + "\r\n\r\n" + value + "\r\n";
  };
  expect_readings({
      {"body.a", "b=1&%61=x+y%21", "x y!", form_type},
      {"body.a", "a=1&a=2", "1,2", form_type},
      {"body.a.b", "a[b]=1&a[c]=2", "1", form_type},
      {"body.a.b", "a[0][b]=1&a[1][b]=2", "1,2", form_type},
      {"body.a.b", "a[0][b]=1&a[1][c]=2", "1|-", form_type},
      {"body.a", "a[]=1&a[]=2", "1,2|-", form_type},
      {"body.a", "b=2&[a]=1", "1|-", form_type},
      {"body.a", part("name=\"a\"", "1\r\n2") + part("name=b", "") + "--X--\r\n", "1\r\n2", multipart_type},
      {"body.a", part("name=a; filename=\"f\"", "1") + "--X--", "1|-", multipart_type},
      {"body.a", part("name=a", "1"), "?", multipart_type},
      {"body.a", part("name=a", "1") + "--X--\r\n" + part("name=a", "2"), "?", multipart_type},
      {"body.a", part("name=b", "1\n" + part("name=a", "2")) + "--X--", "?", multipart_type},
      {"body.a", part("name=b; name*=utf-8''a", "1") + "--X--", "?", multipart_type},
      {"body.a", part("name=\"b; name=a\"", "1") + "--X--", "?", multipart_type},
      {"body.a", part("name=a\r\nContent-Transfer-Encoding: base64", "MQ==") + "--X--", "?", multipart_type},
  });
}

TEST(Inspect, Mcp) {
  const auto call = [](const char* name) { return R"({"method": "tools/call", "params": {"name": )"s + name + "}}"; };
  expect_readings({
      {"mcp.tool", call("\"a\""), "a"},
      {"mcp.tool", R"({"method": "prompts/get", "params": {"name": "a"}})", "-"},
      {"mcp.tool", "[" + call("\"a\"") + "," + call("\"b\"") + R"(, {"method": "ping"}])", "a|b|-"},
      {"mcp.tool", call(R"("a", "Name": "b")"), "a,b"},
      {"mcp.tool", call("null"), "?"},
      {"mcp.tool", R"({"method": "tools/call", "params": ["a"]})", "?"},
      {"mcp.tool", R"({"method": "ping", "METHOD": "tools/call", "params": {"name": "a"}})", "a|-"},
  });
}

TEST(Inspect, GraphQl) {
  const std::string both = "graphql.field graphql.operation";
  const auto document = [&](std::string text, std::string expected) {
    return Sent{both, std::move(text), std::move(expected), "application/graphql"};
  };
  const std::string two = R"({"query": "query A { a } mutation B { b }")";
  expect_readings({
      document("{ a { b } }", "a query"),
      document("mutation M($v: [In!]! = [{k: -1.5e3}]) @d(x: $v) { safe: drop(on: on) query }", "drop,query mutation"),
      document("subscription { ...F ... on T { b ... @d { c } } } fragment F on T { a ...F }", "a,b,c subscription"),
      document("\xef\xbb\xbf# mutation { x }\r\n{ a(s: \"} \\\" {\", t: \"\"\" \\\"\"\" } \"\"\"), b }", "a,b query"),
      document("{ a(s: [\"\"\" x\"]) }", "?"),
      document("{ a # \r b \n }", "?"),
      document("{ a } %", "?"),
      document(R"("Gets a" query Q("Why" $v: Int) { ...F } """Of T""" fragment F on T { a })", "a query"),
      document(R"({ a(s: """p \"\" q \"hi\"\n \\""" """) b })", "a,b query"),
      document("{ a", "?"),
      document("{ ...F }", "?"),
      document("{ ...F } fragment F on T { ...F }", "?"),
      document("{ ...F } fragment F on T { a } fragment F on T { b }", "?"),
      document(repeated("{a", 100) + repeated("}", 100), "a query"),
      document(repeated("{a", 101) + repeated("}", 101), "?"),
      document("{a}" + repeated(" ", max_graphql_bytes), "?"),
      {both, two + R"(, "operationName": "A"})", "a query"},
      {both, two + R"(, "operationName": "B"})", "b mutation"},
      {both, two + R"(, "operationName": "C"})", "a,b mutation,query"},
      {both, two + "}", "a,b mutation,query", json_type, "operationName=A"},
      {both, two + R"(, "operationName": "A"})", "a,b mutation,query", json_type, "operationName=B"},
      {both, R"([{"query": "{a}"}, {"query": "mutation{b}"}])", "a query|b mutation"},
      {both, R"({"query": "{a}"})", "a,b mutation,query", json_type, "query=mutation%7Bb%7D"},
      {both, "", "b mutation", "", "query=query+A{a}mutation+B{b}&operationName=B", "GET"},
      {both, "query=mutation{b}", "b mutation", form_type},
      {both, R"({"query": "{a}", "variables": {"id": 1}, "extensions": {}})", "a query"},
      {both, R"({"query": "{a}", "extensions": null})", "a query"},
      {both, R"({"query": "{a}", "extensions": {"persistedQuery": {"sha256Hash": "0"}}})", "?"},
      {both, "", "?", "", "extensions=%7B%22persistedQuery%22:1%7D", "GET"},
      {both, R"({"documentId": "1"})", "?"},
      {both, R"({"title": "x"})", "-"},
  });
}

std::string packets(const std::vector<std::string>& lines) {
  std::string bytes;
  for (const std::string& line : lines) bytes += fmt::format("{:04x}{}", line.size() + 4, line);
  return bytes + "0000";
}

std::string update(std::string_view ref, char digit = 'b', std::size_t digits = 40) {
  return fmt::format("{} {} {}", std::string(digits, 'a'), std::string(digits, digit), ref);
}

std::string refs_of(std::string_view bytes, bool is_whole = true) try {
  const std::optional<Push> push = read_push({.bytes = bytes, .limit = 1000, .is_whole = is_whole});
  if (!push) return "more";
  std::string refs;
  for (const RefUpdate& each : push->updates) refs += (each.deletes ? "-" : "+") + each.ref;
  return refs;
} catch (const grammar::BadValue&) {
  return "refused";
}

TEST(Inspect, APushGivesItsRefsAsSoonAsTheListEnds) {
  const std::string list = packets({"shallow " + std::string(40, 'c') + "\n", update("refs/a") + "\0 report-status"s,
                                    update("refs/b", '0', 64) + "\n"});
  for (std::size_t size = 0; size < list.size(); ++size) {
    EXPECT_EQ(refs_of(list.substr(0, size), false), "more");
    EXPECT_EQ(refs_of(list.substr(0, size), true), "refused");
  }
  EXPECT_EQ(refs_of(list, false), "+refs/a-refs/b");
  EXPECT_EQ(refs_of(list + repeated("PACK", 1000), false), "+refs/a-refs/b");
  EXPECT_EQ(refs_of("0000", false), "more");
  EXPECT_EQ(refs_of("0000"), "");
}

TEST(Inspect, APushOptionMayNotReachPastTheRefs) {
  const std::string list = packets({update("refs/a") + "\0 push-options"s});
  EXPECT_EQ(refs_of(list, false), "more");
  EXPECT_EQ(refs_of(list + packets({"ci.skip", "merge_request.create"}), false), "+refs/a");
  for (const char* option :
       {"merge_request.auto_merge", "mr.merge_when_pipeline_succeeds=1\n", "repo.private=false", "submit"}) {
    EXPECT_EQ(refs_of(list + packets({"ci.skip", option}), false), "refused") << option;
  }
}

TEST(Inspect, EveryCommandInACertificateCounts) {
  const std::string list =
      packets({"push-cert\0 atomic"s, "certificate version 0.1\n", "push-option x refs/y\n", "\n",
               update("refs/a") + "\n", "-----BEGIN PGP SIGNATURE-----\n", update("refs/b") + "\n", "push-cert-end\n"});
  EXPECT_EQ(refs_of(list), "+refs/a+refs/b");
}

TEST(Inspect, APushThatCouldBeReadOtherwiseIsRefused) {
  for (const std::string& bytes : {
           "0000" + packets({update("refs/a")}),
           "0001" + packets({update("refs/a")}),
           "+03f"s,
           packets({update("HEAD")}),
           packets({update("refs/heads/agent/../main")}),
           packets({update("refs/heads//main")}),
           packets({update("refs/heads/main.lock")}),
           packets({update("refs/heads/main\r")}),
           packets({update("refs/a refs/b")}),
           packets({update("refs/a") + "\n" + update("refs/b")}),
           packets({update("refs/a"), update("refs/b") + "\0x"s}),
           packets({"push-cert\0"s, "\n", update("refs/heads/ma"), "in\n", "push-cert-end\n"}),
           packets({"push-cert\0"s, "\n", update("refs/a") + "\n"}),
           packets(std::vector(20, update("refs/a"))),
       }) {
    EXPECT_EQ(refs_of(bytes, false), "refused") << bytes;
  }
}

}  // namespace
}  // namespace postern::gateway::inspect
