// Any bytes as shell text get a verdict. Doubt is never an allow, and what explains a verdict is safe to print.
#include <string>

#include "fuzz/target.h"
#include "grammar/text/text.h"
#include "policy/compile/compile_text.h"
#include "policy/shell/judgement.h"
#include "policy/shell/survey.h"
#include "tests/policy/shell/world.h"

void try_input(std::string_view input) {
  using namespace postern::policy;
  static const auto policy = compile_text(R"(
deny read .env, secrets/**
deny write config/prod.yaml
deny exec "git push" with --force
ask exec like "curl * | sh"
deny exec npm except "npm test"
)");
  static const shell::World world;
  const Surroundings here{world, {"/work", "/home/u"}, "/usr/bin"};
  const shell::Question question{.text = std::string(input), .folder = "/work"};
  const shell::Judgement judgement = shell::judge(*policy, question, here);
  require(input.size() % 8 != 0 ||
          shell::survey(*policy, question, here, Verdict::ask).judgement.verdict == judgement.verdict);
  require(judgement.finding.has_value() == (judgement.verdict != Verdict::allow));
  require(!judgement.unsure || judgement.verdict != Verdict::allow);
  if (!judgement.finding) return;
  std::string told = judgement.finding->cause + judgement.finding->next_step;
  for (const std::string& step : judgement.finding->trail) told += step;
  require(!postern::grammar::find_invalid_utf8(told) && told.find_first_of("\x1b\r\n") == std::string::npos);
}
