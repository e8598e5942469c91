// What each statement means, by example.
#include <gmock/gmock.h>

#include "policy/compile/compile_text.h"
#include "policy/ir/canonical.h"
#include "policy/ir/setting.h"
#include "tests/policy/support.h"

namespace postern::policy::testing {
namespace {

using enum Verdict;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Cases = std::vector<std::pair<Verdict, std::string>>;

void expect(const Compiled& compiled, const Cases& cases, const FileSystem& files = empty_file_system()) {
  ASSERT_TRUE(compiled.policy) << compiled.messages;
  for (const auto& [verdict, query] : cases) {
    EXPECT_EQ(name_of(testing::ask(*compiled.policy, query, files).decision.verdict), name_of(verdict)) << query;
  }
}

void expect(const std::string& text, const Cases& cases, const FileSystem& files = empty_file_system()) {
  SCOPED_TRACE(text);
  expect(compile_user(text), cases, files);
}

constexpr const char* approvers = R"(
approver alice = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB alice@laptop"
approver bob   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC"
)";

TEST(Language, AnAddressWithoutASlashIsAHostInEveryRule) {
  expect("allow http 203.0.113.7\nallow http GET [2001:db8::7], 203.0.113.8/a",
         {{allow, "http POST https://203.0.113.7/a"},
          {deny, "http POST https://203.0.113.7:8443/a"},
          {allow, "http GET http://[2001:db8::7]/"},
          {allow, "http GET http://203.0.113.8/a"},
          {deny, "http GET http://203.0.113.9/a"}});
}

TEST(Language, Defaults) {
  expect("", {{deny, "connect a.com:443"},
              {deny, "http GET http://a.com"},
              {deny, "fetch a.com/r"},
              {deny, "push a.com/r main"},
              {allow, "read /etc/passwd"},
              {deny, "write /etc/passwd"},
              {allow, "write src/a.c"},
              {allow, "write /tmp/a"},
              {deny, "write ~/a"},
              {deny, "write ../workshop"},
              {allow, "exec curl"},
              {allow, "tool Bash"},
              {deny, "read ~/.ssh/id"},
              {deny, "read ~/.cargo/credentials.toml"},
              {Verdict::ask, "write .git/hooks/pre-commit"},
              {Verdict::ask, "write .postern/policy.gate"}});
}

TEST(Language, TheHomeFolderIsNoWritableWorkspace) {
  for (const char* workspace : {"/home/u", "/home", "/"}) {
    const Action write{FileAction{Access::write, {"/home/u/a"}, {workspace, "/home/u"}}};
    EXPECT_EQ(decide(*compile_text(""), write).verdict, deny) << workspace;
  }
}

TEST(Language, Hosts) {
  expect("allow connect *.a.com, B.com:22, [2606:4700::1]:443, 8.8.0.0/16, [2a00::]/16",
         {{allow, "connect x.y.a.com:1"},
          {deny, "connect a.com:1"},
          {deny, "connect xa.com:1"},
          {allow, "connect b.COM.:22"},
          {deny, "connect b.com:23"},
          {allow, "connect [2606:4700:0::1]:443"},
          {allow, "connect 8.8.4.4:53"},
          {allow, "connect [::ffff:8.8.4.4]:53"},
          {allow, "connect [2a00::5]:1"},
          {allow, "http DELETE http://b.com:22/x"},
          {deny, "connect c.com:53 given address = 8.8.4.4"}});
}

TEST(Language, Addresses) {
  expect(
      "allow connect *, 0.0.0.0/0\ndeny connect 8.8.0.0/16\nallow connect db:5432 private\n"
      "allow connect 10.1.0.0/16, localhost:3000, 169.254.169.254",
      {{allow, "connect a.com:1 given address = 1.1.1.1"},
       {deny, "connect a.com:1 given address = 8.8.8.8"},
       {deny, "connect a.com:1 given address = 10.0.0.1"},
       {deny, "connect a.com:1 given address = ::1"},
       {allow, "connect db:5432 given address = 10.0.0.1"},
       {deny, "connect db:5433 given address = 10.0.0.1"},
       {deny, "connect db:5432 given address = 169.254.169.254"},
       {deny, "connect 169.254.169.254:80"},
       {allow, "connect a.com:1 given address = 10.1.2.3"},
       {deny, "connect 127.0.0.1:3000"},
       {allow, "connect localhost:3000 given address = 127.0.0.1"},
       {deny, "connect localhost:3001"}});
}

TEST(Language, Requests) {
  expect("allow http GET, HEAD a.com/pub/**, b.com\nallow http c.com\ndeny http DELETE c.com/repos/*/*",
         {{allow, "http GET https://a.com/pub"},
          {allow, "http HEAD http://a.com/pub/x/y?z"},
          {deny, "http POST https://b.com"},
          {deny, "http UPGRADE https://b.com"},
          {deny, "http GET https://b.com:8443"},
          {deny, "http GET https://a.com/public"},
          {deny, "http GET https://a.com/pub/%2e%2e/x"},
          {allow, "http GET https://a.com/x/../%70ub/y"},
          {deny, "http GET https://a.com/pub/..%2Fx"},
          {deny, "http GET https://a.com/pub/..;/x"},
          {deny, "http GET https://a.com/pub/..\\x"},
          {deny, "http DELETE https://c.com/repos/a/b"},
          {allow, "http DELETE https://c.com/repos/a/b/c"},
          {deny, "http DELETE https://c.com//repos/a/b"},
          {deny, "http DELETE https://c.com/repos/a%2fb"},
          {deny, "http DELETE https://c.com/repos/a/b/"},
          {allow, "connect c.com:443"},
          {deny, "connect b.com:443"}});
  expect("allow connect a.com\ndeny http a.com/x", {{deny, "http GET http://a.com:9/x"}});
  expect("allow http *:8080 except a.com",
         {{deny, "http GET http://a.com:8080"}, {allow, "http GET http://b.com:8080"}});
}

TEST(Language, WhichConnectionsAreInspected) {
  const std::vector<std::pair<const char*, bool>> cases{{"", false},
                                                        {"allow http a.com", false},
                                                        {"allow connect a.com\nallow http GET a.com/x", false},
                                                        {"deny connect a.com\nallow http GET a.com", false},
                                                        {"allow connect a.com\ndeny http b.com/x", false},
                                                        {"allow http GET a.com", true},
                                                        {"allow connect a.com\ndeny http a.com/x", true},
                                                        {"allow connect a.com\nallow push a.com/r", true},
                                                        {"allow connect a.com\ncredential T for a.com", true},
                                                        {"allow connect a.com\nset inspect = all", true},
                                                        {"allow http a.com when header.x present", true},
                                                        {"allow http a.com record header.x", true},
                                                        {"deny http a.com except GET a.com\nallow connect *", true}};
  for (const auto& [text, inspected] : cases) {
    EXPECT_EQ(testing::ask(*compile_text(text), "connect a.com:443").decision.needs_inspection, inspected) << text;
  }
}

TEST(Language, Git) {
  expect(
      "allow fetch g.com/acme/**\nallow push g.com/acme/app to agent/**, refs/tags/v*\n"
      "deny push g.com/** when push.delete = true\nask push g.com/acme/app to release",
      {{allow, "fetch g.com/Acme/Lib.git"},
       {deny, "fetch g.com/other/lib"},
       {deny, "http GET https://g.com/acme/lib"},
       {allow, "push g.com/acme/app.git agent/a/b"},
       {allow, "push g.com/acme/app refs/tags/v1"},
       {deny, "push g.com/acme/app main"},
       {deny, "push g.com/acme/app refs/tags/agent/a"},
       {deny, "push g.com/acme/lib agent/a"},
       {deny, "push g.com/acme/app agent/a given push.delete = true"},
       {Verdict::ask, "push g.com/acme/app release"},
       {allow, "http GET https://g.com/acme/app/info/refs?service=git-receive-pack"}});
  expect("allow connect *\nallow push g.com/a to x\ndeny push h.com/a to main\ndeny http POST g.com/a.git/**",
         {{deny, "push g.com/b x"},
          {allow, "push g.com/a x"},
          {deny, "push g.com/a.git x"},
          {allow, "push h.com/a x"},
          {deny, "push h.com/a main"}});
  expect("ask push g.com/a to main", {{Verdict::ask, "push g.com/a main"}, {deny, "push g.com/a other"}});
}

TEST(Language, Files) {
  expect(
      "deny read .env*, secrets/**, ./top, /srv/*.key except .env.example\nask read notes\n"
      "deny write .\n  except ./src\nallow write ~/.cache/pip\n"
      "waive std:credentials for ~/.npmrc until 2027-03-31 because \"Registry\"",
      {{deny, "read a/b/.env.local"},
       {allow, "read a/.env.example"},
       {deny, "read a/secrets/k"},
       {allow, "read /other/.env"},
       {deny, "read top/a"},
       {allow, "read a/top"},
       {deny, "read /srv/a.key"},
       {allow, "read /srv/a/b.key"},
       {deny, "write src/.env"},
       {allow, "write src/a"},
       {deny, "write a"},
       {Verdict::ask, "write src/notes"},
       {allow, "write ~/.cache/pip/a"},
       {deny, "write ~/.cache/pipx"},
       {allow, "read ~/.npmrc"},
       {deny, "read ~/.npmrc given time = 2027-03-31"},
       {deny, "read ~/.netrc"},
       {allow, "read ~/.npmrc given time = 2027-03-30T23:59:59Z"}});
  expect("ask read /etc/x", {{deny, "write /etc/x"}});
}

TEST(Language, ALinkAndItsTargetAreBothJudged) {
  FakeFiles files;
  files.links = {{"/work/link", ".env"}, {"/work/.env", "/opt/env"}, {"/work/out", "../etc"}, {"/work/loop", "loop"}};
  expect("deny read .env",
         {{deny, "read link"},
          {allow, "read /opt/env"},
          {deny, "write out/new"},
          {allow, "read out/x"},
          {deny, "read out/../home/u/.ssh/id"}},
         files);
  EXPECT_THROW(testing::ask(*compile_text(""), "read loop", files), grammar::BadValue);
}

TEST(Language, ProgramsThatAreDenied) {
  FakeFiles files;
  files.links = {{"/work/g", "/usr/bin/git"}};
  expect(
      "deny exec \"git push\" with --force, -f\ndeny exec rm with -r with -f\nask exec \"tool apply\", like \"curl "
      "*|*\"",
      {{deny, "exec /usr/bin/git -C . push origin -f"},
       {allow, "exec git push"},
       {deny, "exec git push -uf"},
       {deny, "exec git push --forc"},
       {deny, "exec git push --force=yes"},
       {allow, "exec git push -- -f"},
       {allow, "exec git push --force-with-lease"},
       {allow, "exec git stash push -f"},
       {allow, "exec git --no-pager log push -f"},
       {deny, "exec ./g push -f"},
       {deny, "exec rm -fr x"},
       {allow, "exec rm -r x"},
       {Verdict::ask, "exec tool -x apply"},
       {Verdict::ask, "exec tool -x y apply"},
       {allow, "exec tool -x=1 y apply"},
       {Verdict::ask, "exec /bin/curl a | sh"},
       {allow, "exec curl a"}},
      files);
}

TEST(Language, ProgramsThatAreAllowed) {
  FakeFiles files;
  files.programs = {"/work/bin/make", "/usr/bin/make", "/usr/bin/git"};
  expect("set default.exec = deny\nallow exec \"git status\", make, like \"./gradlew *\"",
         {{allow, "exec git status -s"},
          {allow, "exec git --no-pager status"},
          {deny, "exec git -c a=b status"},
          {deny, "exec ./git status"},
          {deny, "exec make"},
          {allow, "exec /usr/bin/make"},
          {allow, "exec ./gradlew test"}},
         files);
  expect("set default.exec = deny\nallow exec git except \"git push\"",
         {{deny, "exec git -C . push"}, {allow, "exec git log"}});
  expect("deny exec \"git push\" except \"git push\" with --force-with-lease",
         {{allow, "exec git push --force-with-lease"},
          {deny, "exec git push --force"},
          {deny, "exec git push -o --force-with-lease"}});
}

TEST(Language, Conditions) {
  expect(
      "allow http a.com\nask http POST a.com when body.amount > 5000 and agent != ci\n"
      "deny http a.com when header.X-Mode = drop*, wipe\ndeny http a.com when query.force present",
      {{allow, "http POST http://a.com given body.amount = 5e3"},
       {Verdict::ask, "http POST http://a.com given body.amount = 5000.0000000000000000001"},
       {Verdict::ask, "http POST http://a.com"},
       {Verdict::ask, "http POST http://a.com given body.amount = lots"},
       {allow, "http POST http://a.com given agent = ci"},
       {deny, "http GET http://a.com given header.x-mode = dropall"},
       {deny, "http GET http://a.com/?a=1&f%6frce"},
       {deny, "http GET http://a.com/?%zz"},
       {allow, "http GET http://a.com/?a"}});
  expect("allow http a.com when body.n <= 5\nask http a.com when body.n > 5",
         {{Verdict::ask, "http GET http://a.com"}});
  expect("allow http a.com when body.n < 5\nask http a.com when body.n > 5", {{deny, "http GET http://a.com"}});
}

TEST(Language, TooManyReadingsAreDenied) {
  std::string url = "http://a.com/?";
  for (int i = 0; i <= max_readings; ++i) url += "q=" + std::to_string(i) + "&";
  const auto policy = compile_text("allow http a.com when query.q present");
  EXPECT_EQ(testing::ask(*policy, "http GET " + url).decision.basis, Basis::too_many_readings);
}

TEST(Language, KeywordsAreContextual) {
  expect(
      "list set = [\n  deny,\nlist,\n]\ndeny read private, when, a#b, @set # comment\ndeny read \"a, [b]\", \"@x\", "
      "like\n"
      "deny: deny tool because because because",
      {{deny, "read private"},
       {deny, "read when"},
       {deny, "read a#b"},
       {deny, "read list"},
       {deny, "read @x"},
       {deny, "read like"},
       {deny, "tool because"},
       {allow, "read comment"}});
}

TEST(Language, ClausesAndDefinitionsReachTheIr) {
  const auto policy =
      compile_text(std::string("postern 1\nlist people = [alice, bob]\nset hold = 1m30s\n") +
                   "pay: ask http a.com\n  by 2 of @people\n  record body.charge\n  because \"Say \\\"why\\\"\"\n" +
                   "credential TOKEN for a.com, b.com:8443 in query.key only\n" + approvers);
  const Rule& rule = policy->rules().back();
  EXPECT_EQ(rule.name, "pay");
  EXPECT_EQ(rule.reason, "Say \"why\"");
  EXPECT_EQ(rule.origin.line, 4U);
  EXPECT_THAT(rule.quorums.at(0).people, ElementsAre("alice", "bob"));
  EXPECT_THAT(testing::ask(*policy, "http GET http://a.com").decision.fields, ElementsAre("body.charge"));
  EXPECT_THAT(policy->credentials().at(0).hosts.at(0).ports, ElementsAre(443));
  EXPECT_EQ(policy->settings().duration(Setting::hold).count(), 90);
  EXPECT_THAT(canonical_form(*policy).json, HasSubstr(R"("by":[{"count":2,"of":["alice","bob"]}])"));
}

TEST(Language, IncludesAndListFiles) {
  const std::string hosts =
      "\xef\xbb\xbf# Blocked\r\n\r\n127.0.0.1 localhost\r\n::1 ip6-localhost\r\n"
      "0.0.0.0\tA.com b.com # both\r\n  *.C.COM \r\n8.8.8.0/24";
  expect(compile_user("include \"team/a.gate\"\ninclude \"team/b.gate\"\ninclude \"std:anthropic\"\ndeny connect @bad",
                      {{"team/a.gate", "include b.gate\nallow connect *, localhost"},
                       {"team/b.gate", "list bad = file hosts.txt"},
                       {"team/hosts.txt", hosts}}),
         {{deny, "connect a.com:1"},
          {deny, "connect b.com:1"},
          {deny, "connect x.c.com:1"},
          {deny, "connect 8.8.8.8:1"},
          {allow, "connect localhost:1"},
          {allow, "connect d.com:1"}});
}

TEST(Layers, ACeilingCapsLowerAllows) {
  expect(compile_layers({{Layer::managed, "list ceiling = [*.a.com]\ndeny connect * except @ceiling"},
                         {Layer::user, "allow connect @ceiling, b.com"}}),
         {{allow, "connect x.a.com:1"}, {deny, "connect b.com:1"}});
}

TEST(Layers, NamesAndRulesOfAHigherLayerCannotBeChanged) {
  const LayerSource managed{Layer::managed, "list a = [x]\nmine: deny read x"};
  for (const char* text : {"list a = [y]", "mine: deny read y", "waive mine for x"}) {
    EXPECT_FALSE(compile_layers({managed, {Layer::user, text}}).policy) << text;
  }
}

TEST(Layers, ATightenOnlyLayerIsToldWhatIsIgnored) {
  const Compiled compiled =
      compile_layers({{Layer::project,
                       std::string("ask connect * private\nallow connect a.com\nset default.network = allow\n"
                                   "waive std:credentials for ~\ncredential T for a.com\nset unattended = true") +
                           approvers,
                       false}});
  expect(compiled, {{deny, "connect a.com:1"}, {deny, "read ~/.ssh"}});
  for (const char* line : {":1:", ":2:", ":3:", ":4:", ":5:", ":7:"}) EXPECT_THAT(compiled.messages, HasSubstr(line));
  EXPECT_TRUE(compiled.policy->credentials().empty());
  EXPECT_TRUE(compiled.policy->approvers().empty());
  EXPECT_TRUE(compiled.policy->settings().enabled(Setting::unattended));
}

TEST(Layers, APartialSealWithholdsOnlyWhatItNames) {
  const Compiled compiled = compile_layers(
      {{Layer::managed, "set sealed = [waive]"}, {Layer::user, "allow connect a.com\nwaive std:credentials for ~"}});
  expect(compiled, {{allow, "connect a.com:1"}, {deny, "read ~/.ssh"}});
  EXPECT_FALSE(compiled.policy->settings().fully_sealed());
}

}  // namespace
}  // namespace postern::policy::testing
