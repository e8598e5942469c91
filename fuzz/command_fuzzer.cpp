// Any bytes as a command's words, which NUL bytes part: as they are judged and recorded, and as Postern's own flags.
#include <stdexcept>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/target.h"
#include "gateway/evidence/json_writer.h"
#include "gateway/evidence/secret_fields.h"
#include "gateway/guard/launch.h"
#include "gateway/proxy/host_map.h"
#include "gateway/proxy/publisher.h"
#include "grammar/text/text.h"
#include "policy/compile/compile_text.h"
#include "sandbox/steward/protocol.h"

namespace {

using namespace postern;
using namespace postern::gateway;
using Words = std::vector<std::string>;

// Whatever the caller calls the program, it is judged by its file's name and with all of its arguments.
void as_launch(const Words& words) {
  static const auto rules = policy::compile_text("deny exec rm\n");
  const sandbox::ExecAttempt attempt{.name = "/bin/a", .arguments = words, .programs = {{.paths = {"/bin/a"}}}};
  const policy::Roots roots{.workspace = "/w", .home = "/h"};
  const Words judged = examine(attempt, {*rules, roots, ""}).programs.at(0).words;
  require(judged.size() == words.size() && (judged.front() == "a" || judged.front() == "/bin/a"));
}

// A word that is recorded as text is exact, and a shell's script is never hidden.
void as_record(const Words& words) {
  JsonWriter writer(std::size_t{1} << 20);
  writer.object([&] { writer.command("words", words); });
  const nlohmann::json recorded = nlohmann::json::parse(std::move(writer).take()).at("words");
  for (std::size_t i = 0; i < recorded.size(); ++i) {
    require(!recorded[i].is_string() || recorded[i] == words.at(i));
    const bool is_script =
        i > 1 && words[0] == "sh" && words[1] == "-c" && words[i].find(';') != npos && words[i].size() < 4096;
    require(!is_script || recorded[i].is_string() || recorded[i].contains("b64"));
  }
}

void as_texts_for_a_record(const Words& words) {
  const std::string& text = words.back();
  require(without_query_and_login(text).find_first_of("?#") == npos);
  require(without_query_and_login("https://me:x" + text + "@a.test/").find("me:x") != 8 || text.find("me:x") != npos);
  const std::string shell_text = without_credentials(text);
  require(shell_text == text || shell_text.find("<credential>") != npos);
}

void as_mappings(const Words& words) {
  const HostMap map = HostMap::parse(words);
  require(map.find(policy::Host::parse(words.front().substr(0, words.front().find('=')))) != nullptr);
}

void as_published_port(const Words& words) { require(PublishedPort::parse(words.front()).inside != 0); }

void as_number(const Words& words) {
  require(words.front().ends_with(std::to_string(sandbox::steward::number_in(words.front()))));
}

}  // namespace

void try_input(std::string_view input) {
  const std::vector<std::string_view> parts = grammar::split_at_each(input, '\0');
  const Words words(parts.begin(), parts.end());
  if (words.empty()) return;
  as_launch(words);
  as_record(words);
  as_texts_for_a_record(words);
  for (const auto read : {as_mappings, as_published_port, as_number}) {
    try {
      read(words);
    } catch (const std::runtime_error& refusal) {
      require(*refusal.what() != '\0');
    }
  }
}
