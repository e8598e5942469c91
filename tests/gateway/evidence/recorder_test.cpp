#include "gateway/evidence/recorder.h"

#include <unistd.h>

#include <algorithm>
#include <latch>
#include <map>
#include <random>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "gateway/evidence/summary.h"
#include "policy/compile/compile_text.h"
#include "tests/audit/scratch.h"

namespace postern::gateway {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

std::shared_ptr<const NamedPolicy> named(const std::string& text) {
  const auto ir = policy::compile_text(text);
  return std::make_shared<NamedPolicy>(NamedPolicy{ir, policy::canonical_name(*ir)});
}

policy::Action post(std::string path = "/v1/refunds") {
  return {.subject = policy::NetworkAction{.endpoint = policy::Endpoint::parse("api.example.com:443"),
                                           .request = {{policy::Scheme::https, "POST", std::move(path)}}},
          .time = policy::parse_time("2027-03-31T09:30:00Z")};
}

policy::Action exec(std::vector<std::string> words) { return {.subject = policy::ExecAction{std::move(words)}}; }

DecisionRecord decided(const std::shared_ptr<const NamedPolicy>& policy, const policy::Action& action) {
  return {policy, action, policy::decide(*policy->ir, action)};
}

std::string salted_digest(const Json& withheld, std::string_view value) {
  return audit::Sha256().add(audit::from_hex(withheld.at("salt").get<std::string>()).value()).add(value).finish().hex();
}

class Evidence : public testing::Test, public audit::testing::Scratch {
 protected:
  void TearDown() override { EXPECT_EQ(verify().problem, std::nullopt); }

  Json stored(Record record) {
    const auto seq = std::get<std::uint64_t>(recorder->append_and_wait(std::move(record)));
    const std::string line = records().at(seq);
    EXPECT_LT(line.size(), 65536);
    EXPECT_TRUE(std::ranges::all_of(line, [](char c) { return c >= ' ' && c <= '~'; }));
    return Json::parse(line);
  }

  // While the result lasts, no write can succeed.
  auto break_store() {
    std::filesystem::rename(log.store_file(), root / "aside");
    return std::shared_ptr<void>(nullptr, [this](void*) { std::filesystem::rename(root / "aside", log.store_file()); });
  }

  void wait_for_records(std::size_t count) const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (records().size() < count) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

  std::unique_ptr<Recorder> recorder = std::make_unique<Recorder>(state);
};

TEST_F(Evidence, ADecisionHoldsTheActionAndOnlyTheFieldsThatRulesUse) {
  const auto policy = named(
      "allow http api.example.com\n"
      "refunds: deny http POST api.example.com/v1/refunds when body.amount > 5000 and query.test absent\n"
      "  record body.charge\n");
  policy::Action action = post();
  std::get<policy::NetworkAction>(action.subject).address = policy::IpAddress::parse("93.184.216.34");
  action.fields.add("body.amount", "6000");
  action.fields.add("body.charge", "ch_1");
  action.fields.add("body.card", "4242");
  const Json record = stored(decided(policy, action));

  EXPECT_EQ(record.at("action"), Json::parse(R"({"kind": "http", "method": "POST", "scheme": "https",
    "host": "api.example.com", "port": 443, "path": "/v1/refunds", "address": "93.184.216.34",
    "time": "2027-03-31T09:30:00Z", "fields": {"body.amount": ["6000"], "body.charge": ["ch_1"], "query.test": []}})"));
  EXPECT_EQ(record.at("verdict"), "deny");
  EXPECT_EQ(record.at("basis"), "rules");
  EXPECT_EQ(record.at("run"), recorder->run_id());
  EXPECT_EQ(record.at("policy"), policy->canonical.digest);
  EXPECT_EQ(record.at("semantics"), policy::semantics_version);
  EXPECT_FALSE(record.contains("attested"));
  const Json& rule = record.at("rules").at(0);
  EXPECT_EQ(rule.at("name"), "refunds");
  EXPECT_EQ(rule.at("file"), "policy.gate");
  EXPECT_EQ(rule.at("line"), 2);
  EXPECT_EQ(policy->ir->rules().at(rule.at("position")).name, "refunds");
  EXPECT_EQ(summarise(record.dump()).detail, "POST https://api.example.com/v1/refunds  [refunds, policy.gate:2]");
}

TEST_F(Evidence, EachKindOfActionHasItsMembers) {
  const auto policy = named("");
  policy::Action push = post("/a/b.git/git-receive-pack");
  std::get<policy::NetworkAction>(push.subject).ref = "refs/heads/main";
  const std::vector<std::pair<policy::Action, const char*>> cases{
      {{policy::NetworkAction{policy::Endpoint::parse("a.com:22")}}, R"({"kind":"connect","host":"a.com","port":22})"},
      {push, R"({"kind":"push","method":"POST","scheme":"https","host":"api.example.com","port":443,
                 "path":"/a/b.git/git-receive-pack","ref":"refs/heads/main"})"},
      {{policy::FileAction{policy::Access::write, {"/w/a", "/b"}, {"/w", "/h"}}},
       R"({"kind":"write","paths":["/w/a","/b"],"roots":{"workspace":"/w","home":"/h"}})"},
      {{policy::ExecAction{{"ls", "\xff"}, {"/bin/ls"}, true}},
       R"({"kind":"exec","words":["ls",{"b64":"/w=="}],"paths":["/bin/ls"],"program_is_writable":true})"},
      {{.subject = policy::ToolAction{"Edit"}, .fields = {.unreadable = {"body"}}},
       R"({"kind":"tool","name":"Edit","unreadable":["body"]})"}};
  for (const auto& [action, members] : cases) {
    Json found = stored(decided(policy, action)).at("action");
    EXPECT_EQ(found.erase("time"), 1);
    EXPECT_EQ(found, Json::parse(members));
  }
}

TEST_F(Evidence, AnyBytesComeBackAsTheyWere) {
  std::mt19937 random(1);
  const std::vector<std::string> pieces{
      "\"",           "\\", "\n", {'\0'}, "\x1b", "\x7f", "\xc3\xa9", "\xc3", "\xf0\x9f\x98\x80",
      "\xed\xa0\x80", "a",  ":",  "[",    "{",    ","};
  std::vector<std::string> words(500);
  for (std::string& word : words) {
    for (auto length = random() % 5; length > 0; --length) word += pieces[random() % pieces.size()];
  }
  const Json record = stored(decided(named(""), exec(words)));
  std::vector<std::string> found;
  for (const Json& word : record.at("action").at("words")) {
    found.push_back(word.is_string() ? word.get<std::string>()
                                     : *audit::from_base64(word.at("b64").get<std::string>()));
  }
  EXPECT_EQ(found, words);
}

TEST_F(Evidence, AnAuthenticationHeaderIsADigestWithEachConditionsResult) {
  const auto policy = named(
      "keys: deny http api.example.com when header.authorization = \"Bearer sk-*\"\n"
      "  except api.example.com when header.authorization = \"Bearer sk-test*\"\n"
      "  record header.cookie, header.x-api-key, header.proxy-authorization, header.accept\n");
  policy::Action action = post();
  action.fields.add("header.authorization", "Bearer sk-hunter2");
  for (const char* name : {"cookie", "x-api-key", "proxy-authorization"}) {
    action.fields.add(fmt::format("header.{}", name), "hunter2");
  }
  action.fields.add("header.accept", "text/plain");
  const Json record = stored(decided(policy, action));

  EXPECT_THAT(contents_of(log.store_file()), Not(HasSubstr("hunter2")));
  EXPECT_EQ(record.at("attested"), true);
  const Json& fields = record.at("action").at("fields");
  EXPECT_EQ(fields.at("header.accept").at(0), "text/plain");
  EXPECT_NE(fields.at("header.cookie").at(0).at("sha256"), fields.at("header.x-api-key").at(0).at("sha256"));
  const Json& header = fields.at("header.authorization").at(0);
  EXPECT_EQ(header.at("sha256"), salted_digest(header, "Bearer sk-hunter2"));
  const Json position = record.at("rules").at(0).at("position");
  EXPECT_THAT(
      header.at("conditions").get<std::vector<Json>>(),
      testing::UnorderedElementsAre(Json{{"rule", position}, {"condition", 0}, {"holds", true}},
                                    Json{{"rule", position}, {"except", 0}, {"condition", 0}, {"holds", false}}));
}

TEST_F(Evidence, ALargeValueIsADigestWithEachConditionsResult) {
  policy::Action action = post();
  const std::string large(5000, 'x');
  action.fields.add("body.text", large);
  const Json record = stored(decided(named("deny http api.example.com when body.text > 5\n"), action));
  const Json& value = record.at("action").at("fields").at("body.text").at(0);
  EXPECT_EQ(value.at("bytes"), 5000);
  EXPECT_EQ(value.at("sha256"), salted_digest(value, large));
  EXPECT_EQ(value.at("conditions").at(0).at("holds"), nullptr);
}

TEST_F(Evidence, AHugeCommandLineStillMakesARecord) {
  const auto policy = named("");
  const std::string script(30000, 'x');
  EXPECT_EQ(stored(decided(policy, exec({"sh", script}))).at("action").at("words").at(1), script);

  const std::string controls(30000, '\x01');
  const Json one = stored(decided(policy, exec({"sh", controls, "last"})));
  const Json& words = one.at("action").at("words");
  EXPECT_EQ(words.at(1).at("sha256"), salted_digest(words.at(1), controls));
  EXPECT_EQ(words.at(2), "last");
  EXPECT_EQ(one.at("attested"), true);

  const Json many = stored(decided(policy, exec(std::vector<std::string>(200000, "word")))).at("action");
  EXPECT_GT(many.at("words").size(), 1000);
  EXPECT_EQ(many.at("words").size() + many.at("words_omitted").at("count").get<std::size_t>(), 200000);
}

TEST_F(Evidence, EverythingHugeAtOnceStillMakesARecord) {
  std::string text;
  policy::Action action = post("/" + std::string(50000, 'p'));
  for (int i = 0; i < 1500; ++i) {
    text += fmt::format("deny http api.example.com when header.cookie != v{0} record query.q{0}\n", i);
    action.fields.add(fmt::format("query.q{}", i), std::string(3000, '\xff'));
  }
  for (int i = 0; i < 3; ++i) action.fields.add("header.cookie", "c");
  const Json record = stored(decided(named(text), action));
  EXPECT_EQ(record.at("verdict"), "deny");
  EXPECT_EQ(record.at("attested"), true);
  EXPECT_EQ(record.at("rules").size() + record.at("rules_omitted").at("count").get<std::size_t>(), 1500);

  const std::string huge(1 << 20, '\n');
  EXPECT_EQ(stored(OutcomeRecord{.error = huge}).at("error").at("bytes"), huge.size());
}

TEST_F(Evidence, AStartSaysWhoAndWhatEnforcesEachOfTenThousandRules) {
  std::string text;
  for (int i = 0; i < 5000; ++i) text += fmt::format("allow connect h{0}.example.com\ndeny read f{0}\n", i);
  StartRecord start{"claude", {"sh", "-c", "true"}, "/w", "bubblewrap", named(text)};
  const auto& rules = start.policy->ir->rules();
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const char* const wall = i % 3 == 0 ? "nothing" : "mounts";
    start.enforced_by.emplace_back(policy::is_network(rules[i].kind) ? "proxy" : wall);
  }
  const Json record = stored(start);
  EXPECT_EQ(record.at("user").at("uid"), getuid());
  EXPECT_TRUE(record.at("user").contains("name"));
  EXPECT_EQ(record.at("command"), start.command);

  std::map<std::string, std::string> usual;
  std::vector<std::string> found(rules.size());
  for (const Json& group : record.at("enforced_by")) {
    if (!group.contains("positions")) usual[group.at("kind")] = group.at("by");
    for (const Json& position : group.value("positions", Json::array())) found.at(position) = group.at("by");
  }
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (found[i].empty()) found[i] = usual.at(std::string(name_of(rules[i].kind)));
  }
  EXPECT_EQ(found, start.enforced_by);
}

TEST_F(Evidence, ManyThreadsEachGetTheSeqOfTheirOwnRecord) {
  std::vector<std::uint64_t> seqs(2000);
  std::latch recorded(2000);
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (std::uint64_t first = 0; first < 4; ++first) {
      threads.emplace_back([&, first] {
        for (std::uint64_t i = first; i < seqs.size(); i += 4) {
          recorder->append(OutcomeRecord{.decision = i}, [&, i](Recorded result) {
            seqs[i] = std::get<std::uint64_t>(result);
            recorded.count_down();
          });
        }
      });
    }
  }
  recorded.wait();
  recorder.reset();
  const auto lines = records();
  for (std::size_t i = 0; i < seqs.size(); ++i) ASSERT_EQ(Json::parse(lines.at(seqs[i])).at("decision"), i);
}

TEST_F(Evidence, ARecordThatNothingWaitsForIsWrittenAloneOrAtTheEnd) {
  recorder->append_later(OutcomeRecord{.decision = 1, .status = 200, .bytes_sent = 2, .bytes_received = 3});
  wait_for_records(1);
  recorder->append(OutcomeRecord{}, [&closing = *recorder](const Recorded&) { closing.append_later(EndRecord{7}); });
  recorder.reset();
  EXPECT_EQ(summarise(records().at(0)).detail, "of 1: status 200, 2 bytes sent, 3 received");
  EXPECT_EQ(summarise(records().at(2)).detail, "exit status 7");
}

TEST_F(Evidence, AFailedDecisionIsDroppedAndAFailedOutcomeIsRetried) {
  {
    const auto broken = break_store();
    recorder->append_later(OutcomeRecord{.decision = 5});
    const Recorded result = recorder->append_and_wait(decided(named(""), post()));
    EXPECT_THAT(std::get<WriteFailure>(result).cause, HasSubstr("data.mdb is missing"));
  }
  wait_for_records(1);
  EXPECT_EQ(stored(EndRecord{}).at("seq"), 1);
  EXPECT_EQ(Json::parse(records().at(0)).at("decision"), 5);
}

TEST_F(Evidence, RecordsPastTheBacklogAreCountedInTheEnd) {
  {
    const auto broken = break_store();
    for (int i = 0; i < 199; ++i) recorder->append_later(OutcomeRecord{.error = std::string(30000, 'e')});
    ASSERT_TRUE(std::holds_alternative<WriteFailure>(recorder->append_and_wait(OutcomeRecord{})));
    // By the time that this fails, the backlog of the failure before has been trimmed.
    ASSERT_TRUE(std::holds_alternative<WriteFailure>(recorder->append_and_wait(decided(named(""), post()))));
  }
  const Json end = stored(EndRecord{});
  EXPECT_GT(end.at("seq"), 0);
  EXPECT_EQ(end.at("seq").get<int>() + end.at("lost_records").get<int>(), 200);
}

TEST(Summary, IsSafeToPrintWhateverTheRecordHolds) {
  const RecordSummary row = summarise(R"({"type":"start","agent":"\u001b[2J","user":{"uid":5,"name":null},)"
                                      R"("command":["a\nb",{"b64":"/w=="},{"bytes":70000}]})");
  EXPECT_EQ(row.detail, R"('a\nb' \xff '<70000 bytes>'  [agent \x1b[2J, user 5])");
  EXPECT_THAT(summarise("\x1b").detail, HasSubstr("not a record"));
  EXPECT_EQ(summarise(R"({"type":"decision","verdict":[],"action":7,"rules":[7]})").event, "?");
}

}  // namespace
}  // namespace postern::gateway
