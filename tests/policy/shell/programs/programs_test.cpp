// Knowledge of programs, against what the real programs do and against verdicts on what cannot be run here.
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <span>

#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include "grammar/text/text.h"
#include "policy/shell/effects.h"
#include "policy/shell/programs/call.h"
#include "tests/policy/support.h"
#include "tests/scratch_folder.h"

namespace postern::policy::shell {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;
using ::testing::HasSubstr;

const std::string data_folder = POSTERN_TESTS_DIR "/policy/shell/programs/";
const std::string search_path = "/usr/bin:/bin:/usr/sbin";

std::vector<std::string> lines_of(const std::string& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && !line.starts_with('#')) lines.push_back(line);
  }
  return lines;
}

// What is left of `separator`, or nothing; `text` keeps the rest.
std::string cut(std::string& text, std::string_view separator) {
  const auto at = text.find(separator);
  if (at == std::string::npos) return "";
  std::string head = text.substr(0, at);
  text.erase(0, at + separator.size());
  return head;
}

std::string with_newlines(std::string text) {
  RE2::GlobalReplace(&text, " <NL> ", "\n");
  return text;
}

// `read NAME`, `write NAME`, and for a prediction `unsure`.
using Effects = std::set<std::string>;

struct FileState {
  ino_t inode = 0;
  mode_t mode = 0;
  time_t changed = 0;

  bool operator==(const FileState&) const = default;
};
using Snapshot = std::map<std::string, FileState>;

class Prediction final : public EffectSink {
 public:
  explicit Prediction(std::string workspace) : workspace_(std::move(workspace)) {}

  void touch(const FileEffect& effect) override {
    const std::string& path = effect.paths.back();
    const auto name = path_within(workspace_, path);
    const bool is_unknown = path.find(unknown_text) != std::string::npos;
    // A mention counts if it names a file.
    if (is_unknown || (!effect.doubt.empty() && name && fs::is_regular_file(path))) effects.insert("unsure");
    if (is_unknown || !effect.doubt.empty() || !name || name->empty()) return;
    effects.insert(fmt::format("{} {}", effect.access == Access::read ? "read" : "write", name->substr(1)));
  }
  void start(const ExecEffect& effect) override { programs.insert(effect.words.front().text); }
  void pipe(std::span<const Argument> /*words*/) override {}
  void lose_track(const std::string& /*reason*/, const std::shared_ptr<const Trail>& /*trail*/) override {
    effects.insert("unsure");
  }
  bool cares_inside(Access /*access*/, const std::string& /*folder*/) override { return true; }
  bool minds(Access /*access*/, const std::string& /*path*/) override { return true; }
  bool is_settled() const override { return false; }

  Effects effects;
  Names programs;

 private:
  std::string workspace_;
};

class Programs : public ::testing::Test {
 protected:
  void SetUp() override { renew(); }

  void renew() const {
    fs::remove_all(work);
    for (const char* name : {"a", "b", "c", ".env", "README.md", "src/main.c", "src/.hidden", "src/lib/util.c",
                             "src/lib/util.h", "secrets/key.pem", "config/prod.yaml", "config/dev.yaml"}) {
      const fs::path path = fs::path(work) / name;
      fs::create_directories(path.parent_path());
      std::ofstream(path) << "1234\n5678\n";
    }
    fs::create_directory(work + "/out");
    fs::create_symlink(".env", work + "/link");
    fs::create_symlink("../c", work + "/src/up");
  }

  Surroundings surroundings() const { return {real_file_system(), {work, top + "/home"}, search_path, {}}; }

  Prediction predict(const std::string& text) const {
    Prediction prediction(work);
    walk({text, work}, surroundings(), prediction);
    return prediction;
  }

  Judgement judged(const std::string& text) const { return judge(*compiled.policy, {text, work}, surroundings()); }

  std::string answer_to(const std::string& text) const {
    const Judgement judgement = judged(text);
    if (judgement.unsure) return "unsure";
    return judgement.verdict == Verdict::allow ? "allow" : judgement.verdict == Verdict::deny ? "deny" : "ask";
  }

  void run(const std::string& tracer, const std::string& text) const {
    std::ofstream(top + "/script") << text << '\n';
    const std::string command = fmt::format(
        "cd '{0}/work' && env -i PATH={1} HOME='{0}' TERM=dumb timeout 120 {2} bash ../script "
        "</dev/null >../output 2>&1",
        top, search_path, tracer);
    // NOLINTNEXTLINE(bugprone-command-processor): the real program is the oracle.
    EXPECT_EQ(std::system(command.c_str()), 0) << fmt::format("{}", fmt::join(lines_of(top + "/output"), "\n"));
  }

  // With `ages`, files first get an old date, so that a change shows however soon it comes.
  Snapshot snapshot(bool ages) const {
    Snapshot files;
    for (const auto& entry : fs::recursive_directory_iterator(work)) {
      const std::string name = entry.path().string().substr(work.size() + 1);
      if (name == ".git" || name.starts_with(".git/")) continue;
      if (ages && !entry.is_symlink()) fs::last_write_time(entry, fs::file_time_type() - std::chrono::years(170));
      struct stat status{};
      EXPECT_EQ(::lstat(entry.path().c_str(), &status), 0);
      files[name] = {status.st_ino, status.st_mode, S_ISDIR(status.st_mode) ? 0 : status.st_mtime};
    }
    return files;
  }

  Effects opened() const {
    static const RE2 opening(R"(open.*(O_RDONLY|O_WRONLY|O_RDWR)(.*) = \d+<([^>]*)>)");
    Effects effects;
    for (const auto& line : lines_of(top + "/trace")) {
      std::string mode;
      std::string flags;
      std::string path;
      if (!RE2::PartialMatch(line, opening, &mode, &flags, &path) || !path.starts_with(work + "/")) continue;
      if (flags.find("O_PATH") != std::string::npos) continue;
      if (mode != "O_WRONLY") effects.insert("read " + path.substr(work.size() + 1));
      if (mode != "O_RDONLY") effects.insert("write " + path.substr(work.size() + 1));
    }
    return effects;
  }

  // How the prediction for `text` differs from what it does: `misses read a`, `adds write b`, or just `unsure`.
  Names differences(const std::string& text) const {
    const Snapshot before = snapshot(true);
    Effects predicted = predict(text).effects;
    run("strace -f -qq -y -z --seccomp-bpf -e trace=/^open -o ../trace", text);
    if (predicted.contains("unsure")) return {"unsure"};
    Effects actual = opened();
    const Snapshot after = snapshot(false);
    add_changes(before, after, actual);

    // Only what was there can be read, and a file that comes and goes is the program's own affair.
    const auto counts = [&](std::string name) {
      const bool is_read = cut(name, " ") == "read";
      if (is_read) return before.contains(name) && S_ISREG(before.at(name).mode);
      return before.contains(name) != after.contains(name) || (before.contains(name) && !S_ISDIR(before.at(name).mode));
    };
    Names found;
    for (const auto& effect : actual) {
      // What may not be read may not be written, so a write stands for both.
      const bool is_covered = predicted.contains(effect) || predicted.contains("write " + effect.substr(5));
      if (counts(effect) && !is_covered) found.insert("misses " + effect);
    }
    for (const auto& effect : predicted) {
      if (counts(effect) && !actual.contains(effect)) found.insert("adds " + effect);
    }
    return found;
  }

  // Renaming, removing and changing a mode open nothing. A file that gets a new name gives its contents away.
  static void add_changes(const Snapshot& before, const Snapshot& after, Effects& effects) {
    for (const auto& [name, state] : before) {
      if (!after.contains(name)) effects.insert("write " + name);
    }
    for (const auto& [name, state] : after) {
      if (before.contains(name) && before.at(name) == state) continue;
      effects.insert("write " + name);
      for (const auto& [old_name, old_state] : before) {
        if (old_name != name && old_state == state) effects.insert("read " + old_name);
      }
    }
  }

  ScratchFolder scratch;
  std::string top = scratch.path();
  std::string work = top + "/work";
  testing::Compiled compiled = testing::compile_user(
      "deny read ./.env, ./secrets/**\ndeny write ./config/prod.yaml\ndeny exec \"git push\", curl\n");
};

struct RealCase {
  explicit RealCase(std::string line) : preparation(cut(line, " ==> ")), command(cut(line, " ## ")) {
    if (command.empty()) command.swap(line);
    command = with_newlines(command);
    for (auto part : grammar::split(line, ",")) differences.emplace(part.substr(part.find_first_not_of(' ')));
  }

  std::string preparation;
  std::string command;
  Names differences;
};

TEST_F(Programs, DoWhatIsPredicted) {
  const std::string repository =
      "repo() { git init -q -b main && git config user.name n && git config user.email e && git add . && "
      "git commit -qm first; }; ";
  Names checked;
  for (const auto& line : lines_of(data_folder + "real_commands.txt")) {
    SCOPED_TRACE(line);
    const RealCase real(line);
    renew();
    if (!real.preparation.empty()) run("", repository + real.preparation);
    const Prediction prediction = predict(real.command);
    for (const auto& name : prediction.programs) {
      if (programs::find_program(name) != nullptr && !prediction.effects.contains("unsure")) checked.insert(name);
    }
    EXPECT_EQ(differences(real.command), real.differences);
  }
  RecordProperty("programs", static_cast<int>(checked.size()));
  EXPECT_GE(checked.size(), 150U);
}

TEST_F(Programs, AWrongPredictionShows) {
  // A cat that does something else.
  run("", R"(printf '#!/bin/sh\nhead a >b; rm c\n' >../cat; chmod +x ../cat)");
  EXPECT_EQ(differences("PATH=..:/usr/bin cat README.md"),
            (Names{"adds read README.md", "misses read a", "misses write b", "misses write c"}));
}

TEST_F(Programs, GetTheirVerdicts) {
  const auto lines = lines_of(data_folder + "verdicts.txt");
  ASSERT_FALSE(lines.empty());
  for (std::string line : lines) {
    const std::string expected = cut(line, " ");
    EXPECT_EQ(answer_to(with_newlines(line)), expected) << line;
  }
}

TEST_F(Programs, TheSuggestedExclusionPassesAndWorks) {
  std::ofstream(work + "/secrets/it's [odd]") << "1234\n";
  for (const char* form :
       {"grep -r {} 1 .", "grep -R {} 1 .", "rg --hidden {} 1 .", "ag --hidden {} 1 .", "tar -cf ../x.tar {} .",
        "zip -qr ../x.zip . {}", "rsync -a {} . ../copy", "diff -rN {} . out || true"}) {
    SCOPED_TRACE(form);
    const Judgement refusal = judged(fmt::format(fmt::runtime(form), ""));
    ASSERT_EQ(refusal.verdict, Verdict::deny);
    std::string exclusion = refusal.finding->next_step;
    ASSERT_THAT(cut(exclusion, "add: "), HasSubstr("leave"));
    const std::string text = fmt::format(fmt::runtime(form), exclusion);
    EXPECT_EQ(answer_to(text), "allow") << text;
    run("strace -f -qq -y -z -e trace=/^open -o ../trace", text);
    const Effects effects = opened();
    EXPECT_TRUE(effects.contains("read README.md")) << text;
    EXPECT_FALSE(effects.contains("read .env") || effects.contains("read secrets/key.pem")) << text;
  }
}

TEST_F(Programs, LongCommandsAreJudgedOrNameALimit) {
  const auto times = [](int count, const std::string& words) {
    return fmt::format("{}", fmt::join(std::vector(count, words), ""));
  };
  EXPECT_EQ(answer_to("cp" + times(20'000, " a") + " .env out"), "deny");
  EXPECT_EQ(answer_to("sed '/" + times(500'000, "[") + "]/r .env' a"), "deny");
  for (const auto& text :
       {"grep -r" + times(300, " --exclude=x") + " 1 .", "find ." + times(5'000, " !") + " -delete"}) {
    const Judgement judgement = judged(text);
    ASSERT_TRUE(judgement.unsure);
    EXPECT_THAT(judgement.finding->trail, ::testing::Contains(HasSubstr("limit of")));
  }
}

void expect_well_formed(const programs::Program& program, std::string_view name) {
  SCOPED_TRACE(name);
  EXPECT_EQ(programs::find_program(name), &program) << "another entry has this name";
  const std::vector<Argument> words{{std::string(name)}, {"x"}, {"y"}};
  for (const auto form : grammar::split(program.operands, "|")) {
    EXPECT_NO_THROW(programs::read_call(name, {name, "", form}, words));
  }
  std::set<std::string_view> seen;
  for (const auto option : grammar::split(program.options, " ")) {
    if (option.starts_with(':')) {
      EXPECT_TRUE(programs::is_listed(":ordered :words :keys :bundled :raw :versioned :obeys", option)) << option;
    }
    for (const auto spelling : grammar::split(option.substr(0, option.find('=')), ",")) {
      EXPECT_TRUE(seen.insert(spelling).second) << spelling << " is listed twice";
    }
    const std::string alone = "--it" + std::string(option.substr(std::min(option.find('='), option.size())));
    const std::vector<Argument> given{words[0], {"--it=x"}, {"y"}};
    EXPECT_NO_THROW(programs::read_call(name, {name, alone, ""}, given)) << option;
  }
}

TEST(ProgramTable, IsWellFormed) {
  for (const auto table : {programs::program_table(), programs::git_table()}) {
    for (const auto& program : table) {
      for (const auto name : grammar::split(program.names, " ")) expect_well_formed(program, name);
    }
  }
}

}  // namespace
}  // namespace postern::policy::shell
