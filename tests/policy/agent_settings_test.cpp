// Settings JSON. Each case is also imported, and the resulting `.gate` file must give the same verdicts.
#include <map>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <rapidcheck.h>

#include "grammar/json/json.h"
#include "policy/ir/canonical.h"
#include "policy/ir/setting.h"
#include "policy/load/settings_files.h"
#include "tests/policy/generators.h"
#include "tests/policy/support.h"

namespace postern::policy::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Texts = std::vector<std::string>;

const Roots roots{"/work", "/home/u"};

struct LayerFiles {
  Layer layer = Layer::user;
  std::map<std::string, std::string> files;
  bool trusted = true;
};

FileReader reader_of(const std::map<std::string, std::string>& files) {
  return [&](const std::filesystem::path& path, std::size_t /*limit*/) { return FileContent{path, files.at(path)}; };
}

Compiled load_layers(const std::vector<LayerFiles>& layers) {
  grammar::Diagnostics diagnostics;
  std::vector<LayerText> texts;
  for (const auto& [layer, files, trusted] : layers) {
    std::vector<std::filesystem::path> paths;
    paths.reserve(files.size());
    for (const auto& [path, text] : files) paths.emplace_back(path);
    texts.push_back(gather_both(layer, paths, Found::by_name, roots, reader_of(files), diagnostics));
    texts.back().trusted = trusted;
  }
  auto policy = compile(texts, diagnostics);
  return {std::move(policy), render(diagnostics)};
}

std::string imported(const std::string& json, const std::string& path = "/work/settings.json") {
  grammar::Diagnostics diagnostics;
  const std::map<std::string, std::string> files{{path, json}};
  return policy_text(
      read_settings({path}, Layer::user, Found::by_name, roots, reader_of(files), diagnostics).translation);
}

Compiled load_json(const std::string& json, const std::string& path = "/work/settings.json") {
  return load_layers({{Layer::user, {{path, json}}}});
}

std::string permissions(const std::string& list, const Texts& rules) {
  return nlohmann::json{{"permissions", {{list, rules}}}}.dump(1);
}

// Each expectation is a verdict and a query.
void expect(const std::string& json, const Texts& expectations, const std::string& path = "/work/settings.json") {
  const Compiled direct = load_json(json, path);
  const Compiled gate = compile_user(imported(json, path));
  ASSERT_TRUE(direct.policy && gate.policy) << direct.messages << gate.messages;
  EXPECT_EQ(canonical_form(*direct.policy).json, canonical_form(*gate.policy).json);
  for (const std::string& expectation : expectations) {
    const std::size_t space = expectation.find(' ');
    for (const Compiled* compiled : {&direct, &gate}) {
      EXPECT_EQ(name_of(ask(*compiled->policy, expectation.substr(space + 1)).decision.verdict),
                expectation.substr(0, space))
          << expectation << '\n'
          << imported(json, path);
    }
  }
}

void expect_deny(const Texts& rules, const Texts& expectations) { expect(permissions("deny", rules), expectations); }

TEST(SettingsJson, EmptyAlternativesAndEarlierNamesCount) {
  expect_deny({"Read(.env{,.local})"}, {"deny read .env", "deny read .env.local", "allow read .env.example"});
  expect_deny({"Task"}, {"deny tool Task", "deny tool Agent", "allow tool Read"});
}

TEST(SettingsJson, BashRules) {
  expect_deny({"Bash(git)"}, {"deny exec git", "allow exec git status"});
  for (const char* rule : {"Bash(ls *)", "Bash(ls:*)", " Bash(ls  *) "}) {
    expect_deny({rule}, {"deny exec ls", "deny exec ls -la", "deny exec /bin/ls", "allow exec lsof"});
  }
  expect_deny({"Bash(ls*)"}, {"deny exec ls -la", "deny exec lsof"});
  expect_deny({"Bash(git log * main)"}, {"deny exec git log -5 main", "allow exec git log main"});
  expect_deny({"Bash(* --help *)"}, {"deny exec npm --help x", "allow exec npm --help"});
  expect_deny({"Bash(git:* push)"}, {"allow exec git push", "deny exec git:x push"});
  expect_deny({"Bash(npm run test:*)"}, {"deny exec npm run test", "allow exec npm run test:unit"});
  expect_deny({"Bash(git push:*)"}, {"deny exec git -C . push", "allow exec git commit -m push"});
  expect_deny({"Bash(rm -rf *)"}, {"deny exec rm -rf", "deny exec rm -rf x", "allow exec rm x"});
  expect_deny({"Bash(rm -rf ~)", "Bash(*$HOME/.aws*)"},
              {"deny exec rm -rf /home/u", "allow exec rm -rf /home/u/x", "deny exec cat /home/u/.aws/config"});
  expect_deny({R"x(Bash(python -c "f\(1\)"))x", "Bash(find * -exec {} *)", "Bash(A=* make -j *)"},
              {"deny exec python -c f(1)", "deny exec find . -exec {} +", "deny exec make -j 2"});
  expect_deny({"Bash(A=1 *)"}, {"allow exec ls"});
  expect_deny({"Bash(timeout:*)"}, {"deny exec timeout 1 x"});
  expect_deny({"Bash(*)"}, {"deny exec ls", "deny tool Bash"});
  expect(permissions("ask", {"Bash"}), {"allow exec ls", "ask tool Bash"});
}

TEST(SettingsJson, DenyBeatsAskBeatsAllowInEveryMode) {
  expect(R"x({"permissions": {"defaultMode": "bypassPermissions", "allow": ["Bash", "Bash(git push origin x)"],
                             "ask": ["Bash(git *)"], "deny": ["Bash(git push *)"]}})x",
         {"deny exec git push origin x", "ask exec git status", "allow exec ls"});
}

TEST(SettingsJson, PathAnchors) {
  expect_deny(
      {"Read(//etc/x)", "Read(~/a/*.txt)", "Read(/src/**)", "Read(lib/x/**)", "Read(../up)"},
      {"deny read /etc/x", "deny read /home/u/a/b.txt", "allow read /home/u/a/b/c.txt", "deny read src/a",
       "allow read /src/a", "allow read a/src/a", "deny read lib/x/y", "allow read a/lib/x/y", "deny read /up"});
  expect_deny({"Read(.env)", "Read(./secrets/**)", "Edit(*.lock)"},
              {"deny read a/b/.env", "deny write .env", "allow read /etc/.env", "deny read a/secrets/k",
               "deny write a/x.lock", "allow read a/x.lock"});
  expect_deny({"Read(//**/.env)"}, {"deny read /etc/.env"});
  expect(permissions("allow", {"Edit(~/notes/**)", "Edit(//opt/*.md)"}),
         {"allow write /home/u/notes/a", "deny write /home/u/a/notes/a", "allow write /opt/a.md", "deny write /opt/a"});

  const std::string from_source = permissions("deny", {"Read(/x)"});
  expect(from_source, {"deny read /work/x", "allow read /work/.claude/x"}, "/work/.claude/settings.json");
  expect(from_source, {"allow read /work/x", "deny read /home/u/.claude/x"}, "/home/u/.claude/settings.json");
  expect(from_source, {"deny read /work/x", "deny read /team/x", "allow read /x"}, "/team/ci.json");
}

TEST(SettingsJson, PathWildcardsThatPosternLacks) {
  expect_deny({"Read(*.[pP]em)", "Read(id_[!x]sa)", "Read(*.{key,crt})", "Read(a**b)", "Read(odd[name)"},
              {"deny read a.Pem", "allow read a.xem", "deny read id_rsa", "deny read a.crt", "deny read axb",
               "allow read a/b", "deny read odd[name"});
  expect(permissions("allow", {"Edit(//opt/[!x])", "Edit(//srv/[ab])"}), {"deny write /opt/a", "allow write /srv/b"});
}

TEST(SettingsJson, ANegationCarvesOnlyFromEarlierRelativeRules) {
  expect_deny({"Read(*.env)", "Read(!sample.env)"},
              {"deny read a.env", "allow read a/sample.env", "deny read folder.env/sample.env"});
  expect_deny({"Read(!sample.env)", "Read(*.env)"}, {"deny read sample.env"});
  expect_deny({"Read(*.env)", "Read(!sample.env)", "Read(sample*)"}, {"deny read sample.env"});
  expect_deny({"Read(/*.env)", "Read(//work/*.env)", "Read(!sample.env)"}, {"deny read sample.env"});
  expect_deny({"Read(secrets/**)", "Read(keys)", "Read(!README)", "Read(!keys/public)"},
              {"deny read secrets/README", "deny read keys/README", "deny read keys/public"});
  expect_deny({"Read(config/*)", "Read(!config/public)"}, {"deny read config/a", "allow read config/public/a"});
  expect_deny({"Edit(*.env)", "Read(*.txt)", "Read(!sample.env)"}, {"deny write sample.env"});
}

TEST(SettingsJson, HostsAndTools) {
  expect(permissions("allow", {"WebFetch(domain:Example.COM.)", "WebFetch(domain:*.a.com)", "WebFetch(domain:b.*)",
                               "WebFetch(domain:*.api-*.c.com)", "WebFetch"}),
         {"allow http GET https://example.com/", "deny connect x.example.com:443", "allow connect x.y.a.com:22",
          "deny connect a.com:443", "allow connect b.org:443", "deny connect b.evil.com:443",
          "allow connect x.y.api-1.c.com:443", "deny connect api-1.c.com:443", "deny connect x.api-1.y.c.com:443"});
  expect(permissions("allow", {"WebFetch(domain:*)"}),
         {"allow connect a.com:443 given address = 10.0.0.1", "deny connect a.com:443 given address = 127.0.0.1",
          "deny connect 10.0.0.1:443", "deny connect a.com:443 given address = 169.254.169.254"});
  expect_deny({"mcp__srv", "mcp__other__get_*", "mcp__third__one", "WebFetch", "Edit"},
              {"deny tool mcp__srv__x", "allow tool mcp__srv2__x", "deny tool mcp__other__get_x",
               "allow tool mcp__other__put_x", "deny tool mcp__third__one", "allow tool mcp__third__one_more",
               "deny tool WebFetch", "deny tool Write", "allow tool Read"});
}

TEST(SettingsJson, TheSandboxObjectAndAnSrtFileMeanTheSame) {
  const std::string object = R"({
    "filesystem": {"allowWrite": ["/opt/x/", "~/cache/**", "/srv/*"], "denyWrite": ["/opt/x/y", "Makefile"],
                   "denyRead": ["~/private", "**/*.pem", "~/open/secret"],
                   "allowRead": ["~/private/shared", "~/open", "~/.ssh/known_hosts", "~", "."]},
    "network": {"allowedDomains": ["*.a.com", "B.com:443"], "deniedDomains": ["bad.a.com"]},
    "credentials": {"files": [{"path": "~/token", "mode": "mask"}]}})";
  for (const std::string& json : {object, R"({"sandbox": )" + object + "}"}) {
    expect(json, {"allow write /opt/x/a", "deny write /opt/x/y", "allow write /home/u/cache/a", "deny write /srv/a",
                  "deny write Makefile", "allow write a/Makefile", "deny read /home/u/private/a",
                  "allow read /home/u/private/shared/a", "deny read /home/u/open/secret", "deny read a/b.pem",
                  "allow read /home/u/.ssh/known_hosts", "deny read /home/u/.ssh/id_rsa", "deny read /home/u/token",
                  "allow connect x.a.com:22", "deny connect bad.a.com:443", "allow connect b.com:443",
                  "deny connect b.com:80"});
  }
  expect(R"({"permissions": {"additionalDirectories": ["../lib", "/data"]}})",
         {"allow write /lib/a", "allow write /data/a", "deny write /other"});
}

TEST(SettingsJson, EachKeyHasANativeSpelling) {
  const Compiled json = load_layers({{Layer::managed, {{"/etc/postern/managed-settings.json", R"({
    "allowManagedPermissionRulesOnly": true, "permissions": {"defaultMode": "dontAsk"},
    "sandbox": {"enabled": false, "failIfUnavailable": false, "autoAllowBashIfSandboxed": false,
      "allowUnsandboxedCommands": false, "excludedCommands": ["docker:*", "gh"], "bwrapPath": "/opt/bwrap",
      "enableWeakerNestedSandbox": true, "allowNestedUserNamespaces": true,
      "filesystem": {"disabled": true, "allowManagedReadPathsOnly": true},
      "network": {"allowAllUnixSockets": true, "httpProxyPort": 8080, "socksProxyPort": 1080},
      "credentials": {"envVars": [{"name": "A", "mode": "deny"}, {"name": "B", "mode": "mask"}]}}})"}}}});
  const Compiled gate = compile_layers({{Layer::managed, R"(
set sealed = [allow, waive]
set unattended = true
set sandbox.enabled = false
set sandbox.required = false
set shell.auto_allow = false
set shell.unsandboxed = false
set shell.excluded = [docker, "docker *", gh]
set sandbox.bwrap = /opt/bwrap
set sandbox.weaker_nesting = true
set sandbox.user_namespaces = true
set sandbox.files = false
set sandbox.host_sockets = true
set network.upstream = http://127.0.0.1:8080
set network.socks_upstream = socks5://127.0.0.1:1080
set env.deny = [A, B]
set env.inherit = true
set network.private = true
)"}});
  ASSERT_TRUE(json.policy && gate.policy) << json.messages << gate.messages;
  EXPECT_EQ(json.messages, "");
  EXPECT_EQ(canonical_form(*json.policy).json, canonical_form(*gate.policy).json);
}

TEST(SettingsJson, SlipsAreWarningsWithTheirLine) {
  const std::vector<std::pair<std::string, std::string>> slips{
      {R"x("permissions": {"deny": ["Write(.env)"]})x", "write Edit(...)"},
      {R"x("permissions": {"deny": ["Read(C:/x/**)"]})x", "for Windows"},
      {R"x("permissions": {"deny": ["PowerShell(rm *)"]})x", "for Windows"},
      {R"x("permissions": {"deny": ["Bash(rm -rf"]})x", "not a rule"},
      {R"x("permissions": {"deny": ["bash(rm *)"]})x", "did you mean `Bash`?"},
      {R"x("permissions": {"deny": ["Bash(command:rm *)"]})x", "only the agent itself"},
      {R"x("permissions": {"deny": ["Bash(LD_PRELOAD=*)"]})x", "without the variables"},
      {R"x("permissions": {"deny": ["Bash(A=1 B=2:*)"]})x", "without the variables"},
      {R"x("permissions": {"deny": ["Bash(echo * >> .env)"]})x", "without its redirections"},
      {R"x("permissions": {"deny": ["mcp__a(x)"]})x", "never matches"},
      {R"x("permissions": {"deny": ["Read(!x)"]})x", "has no effect"},
      {R"x("permissions": {"allow": ["WebFetch(domain:https://a.com)"]})x", "has no scheme"},
      {R"x("permissions": {"denny": []})x", "did you mean `deny`?"},
      {R"x("permisions": {})x", "did you mean `permissions`?"},
      {R"x("deny": [])x", "it belongs in `permissions`"},
      {R"x("sandbox": {"allowedDomains": []})x", "it belongs in `sandbox.network`"},
      {R"x("sandbox": {"network": {"allowUnixSockets": ["/a"]}})x", "for macOS"},
      {R"x("sandbox": {"filesystem": {"allowWrite": ["/Users/a"]}})x", "for macOS"},
      {R"x("sandbox": {"bwrapPath": "/a"})x", "only the managed layer"},
      {R"x("allowManagedPermissionRulesOnly": true)x", "only in the managed layer"}};
  for (const auto& [member, message] : slips) {
    const Compiled compiled = load_json("{\"model\": \"x\", \"_comment\": 1,\n" + member + "}");
    EXPECT_TRUE(compiled.policy) << member;
    EXPECT_THAT(compiled.messages, HasSubstr(message));
    EXPECT_THAT(compiled.messages, ::testing::StartsWith("/work/settings.json:2:"));
  }
}

TEST(SettingsJson, WhatCannotBeReadIsAnErrorWithItsPlace) {
  const std::string many = permissions("deny", Texts(agent_settings::max_entries + 1, "Bash"));
  const std::vector<std::array<std::string, 3>> errors{
      {"{\n  // note\n}", ":2:3:", "JSON has no comments"},
      {"{\"a\": [1,\n]}", ":2:1:", "remove the comma"},
      {"{\"a\": \"é\"\n \"b\": 2}", ":2:2:", "put a comma"},
      {R"({"é": "a\q"})", ":1:10:", "write a backslash"},
      {"", ":1:1:", "holds `{}`"},
      {"{} x", ":1:4:", "not valid JSON"},
      {"[]", ":1:1:", "must be an object"},
      {R"({"permissions": {"deny": "Bash"}})", ":1:26:", "must be a list"},
      {R"({"sandbox": {"enabled": "true"}})", ":1:25:", "must be true or false"},
      {R"({"permissions": {"deny": [], "deny": []}})", ":1:30:", "given twice"},
      {R"({"network": {"httpProxyPort": 70000}})", ":1:14:", "port"},
      {std::string(100'000, '['), ":1:101:", "nested more than 100"},
      {many, ":20004:", "at most 20000 entries"}};
  for (const auto& [json, place, message] : errors) {
    const Compiled compiled = load_json(json);
    EXPECT_FALSE(compiled.policy) << message;
    EXPECT_THAT(compiled.messages, HasSubstr("settings.json" + place));
    EXPECT_THAT(compiled.messages, HasSubstr(message));
  }
}

TEST(SettingsJson, AFileFromWindowsReadsLikeACleanOne) {
  const std::string clean = permissions("deny", {"Read(.env)", "Write(x)"});
  std::string saved = "\xef\xbb\xbf";
  for (const char c : clean) saved += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(imported(saved), imported(clean));
  EXPECT_EQ(load_json(saved).messages, load_json(clean).messages);
}

TEST(SettingsJson, ImportListsWhatItChanged) {
  const std::string text =
      imported(permissions("deny", {"Bash(curl:*)", "Bash(x > y)", "Write(a\nallow connect *)", "Read(.env)"}));
  EXPECT_THAT(text, ::testing::ContainsRegex("# widened: [^\n]*\n#   line 4: deny Bash\\(curl:\\*\\)\n"));
  EXPECT_THAT(text, ::testing::ContainsRegex("# narrowed: [^\n]*\n#   line 5: "));
  EXPECT_THAT(text, ::testing::ContainsRegex("# dropped: [^\n]*\n#   line 6: "));
  EXPECT_THAT(text, Not(HasSubstr("line 7")));
  EXPECT_THAT(text, Not(HasSubstr("\nallow")));
}

TEST(SettingsJson, TheFilesOfOneFolder) {
  const std::string shared = R"({"sandbox": {"enabled": true, "excludedCommands": ["a"]}})";
  const std::string local = R"({"sandbox": {"enabled": false, "excludedCommands": ["b"]}})";
  const Compiled both = load_layers({{Layer::user,
                                      {{"/f/settings.json", shared},
                                       {"/f/settings.local.json", local},
                                       {"/f/policy.gate", "set sandbox.enabled = false\nset env.inherit = false"}}}});
  ASSERT_TRUE(both.policy) << both.messages;
  EXPECT_FALSE(both.policy->settings().enabled(Setting::sandbox_enabled));
  EXPECT_FALSE(both.policy->settings().enabled(Setting::env_inherit));
  EXPECT_THAT(both.policy->settings().list(Setting::shell_excluded), ElementsAre("a", "b"));

  for (const char* other : {"/f/policy.gate", "/f/managed-settings.json"}) {
    const std::string text = is_settings_file(other) ? local : "set sandbox.enabled = false";
    const Compiled clash = load_layers({{Layer::user, {{"/f/settings.json", shared}, {other, text}}}});
    EXPECT_FALSE(clash.policy);
    EXPECT_THAT(clash.messages, HasSubstr("is set to another value"));
  }
}

TEST(SettingsJson, SomeKeysNeedAHigherLayerEvenInATrustedProject) {
  const std::string json = R"({"sandbox": {"failIfUnavailable": false, "filesystem": {"disabled": true},
    "allowNestedUserNamespaces": true, "credentials": {"envVars": [{"name": "B"}]}}})";
  const Compiled compiled = load_layers(
      {{Layer::user, {{"/u.gate", "set env.deny = [A]"}}}, {Layer::project, {{"/work/.postern/settings.json", json}}}});
  const Settings& settings = compiled.policy->settings();
  for (const Setting setting : {Setting::sandbox_required, Setting::sandbox_files, Setting::sandbox_user_namespaces}) {
    EXPECT_TRUE(settings.has_default(setting)) << info_of(setting).name;
  }
  EXPECT_THAT(settings.list(Setting::env_deny), ElementsAre("A", "B"));
}

nlohmann::json pick_settings() {
  nlohmann::json json = nlohmann::json::object();
  const auto some_of = [&](const char* place, const Texts& choices) {
    for (std::size_t i = pick_below(3); i > 0; --i) {
      json[nlohmann::json::json_pointer(place)].push_back(choices[pick_below(choices.size())]);
    }
  };
  for (const char* list : {"/permissions/allow", "/permissions/ask", "/permissions/deny"}) {
    some_of(list,
            {"Bash", "Bash(git push:*)", "Bash(rm *)", "Read(x)", "Read(!x)", "Read(*)", "Edit(//**)", "Edit(!y)",
             "Edit(~/x)", "Edit(.git/config)", "WebFetch(domain:*)", "WebFetch(domain:*a.com)", "mcp__a", "Edit"});
  }
  for (const char* list : {"/permissions/additionalDirectories", "/sandbox/filesystem/allowWrite",
                           "/sandbox/filesystem/allowRead", "/sandbox/filesystem/denyRead"}) {
    some_of(list, {"/", "~", "~/.ssh", "~/.ssh/key", "x", "..", ".git", "**/y"});
  }
  some_of("/sandbox/network/allowedDomains", {"*", "a.com", "10.1.1.1", "localhost"});
  some_of("/sandbox/excludedCommands", {"*", "git *"});
  for (const char* key : {"enabled", "failIfUnavailable", "autoAllowBashIfSandboxed", "allowUnsandboxedCommands",
                          "enableWeakerNestedSandbox", "allowNestedUserNamespaces", "filesystem/disabled",
                          "filesystem/allowGitConfig", "network/allowAllUnixSockets"}) {
    if (pick_below(3) == 0) json[nlohmann::json::json_pointer(std::string("/sandbox/") + key)] = pick_below(2) == 0;
  }
  if (pick_below(3) == 0) json["sandbox"]["network"]["httpProxyPort"] = 1 + pick_below(2);
  if (pick_below(3) == 0) json["sandbox"]["bwrapPath"] = "/work/bwrap";
  return json;
}

TEST(SettingsJson, NoUntrustedOrSealedProjectLoosensAVerdictOrASetting) {
  EXPECT_TRUE(rc::check([] {
    const Subject subject = pick_subject();
    const bool by_seal = pick_below(2) == 0;
    const auto rules = [&] { return fmt::format("{}", fmt::join(pick_rules(subject), "")); };
    LayerFiles user{Layer::user,
                    {{"/u/policy.gate", pick_defaults() + rules() + (by_seal ? "set sealed = true" : "")}}};
    if (pick_below(2) == 0) user.files["/u/settings.json"] = pick_settings().dump();
    const LayerFiles project{Layer::project,
                             {{"/work/.postern/policy.gate", pick_defaults() + rules()},
                              {"/work/.postern/settings.json", pick_settings().dump()},
                              {"/work/.postern/settings.local.json", pick_settings().dump()}},
                             by_seal};
    const Compiled without = load_layers({user});
    const Compiled with = load_layers({user, project});
    RC_LOG() << with.messages;
    RC_ASSERT(without.policy && with.policy);
    for (const SettingInfo& info : setting_table()) {
      RC_ASSERT(is_at_least_as_tight(info.setting, with.policy->settings().value(info.setting),
                                     without.policy->settings().value(info.setting)));
    }
    for (int i = 0; i < 12; ++i) {
      const Action action = pick_action(subject);
      RC_LOG() << describe(action) << '\n';
      RC_ASSERT(static_cast<int>(decide(*with.policy, action).verdict) >=
                static_cast<int>(decide(*without.policy, action).verdict));
    }
  }));
}

TEST(SettingsJson, AnImportedFileCompilesToTheSamePolicy) {
  EXPECT_TRUE(rc::check([] {
    nlohmann::json json = pick_settings();
    std::string odd;
    const Texts pieces{"a", " ", "*", "\"", "'", "\\", "{",  "}",  "[", "]",
                       ",", "!", "@", "#",  ":", "/",  "..", "\n", "é"};
    for (std::size_t i = pick_below(8); i > 0; --i) odd += pieces[pick_below(pieces.size())];
    for (const char* tool : {"Bash(", "Read(", "Edit(!", "WebFetch(domain:"}) {
      json["permissions"][pick_below(2) == 0 ? "deny" : "allow"].push_back(tool + odd + ")");
    }
    json["permissions"]["ask"].push_back(odd);
    const Compiled direct = load_json(json.dump());
    const Compiled gate = compile_user(imported(json.dump()));
    RC_LOG() << imported(json.dump()) << direct.messages << gate.messages;
    RC_ASSERT(direct.policy && gate.policy);
    RC_ASSERT(canonical_form(*direct.policy).json == canonical_form(*gate.policy).json);
  }));
}

}  // namespace
}  // namespace postern::policy::testing
