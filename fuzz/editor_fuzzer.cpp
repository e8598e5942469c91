// Any bytes as an editor's stream, and as a policy that it has open with the cursor here and there. That lints it too.
// Each request gets one reply, which is not an error. The bytes are also a file's URI.
#include <string>

#include <nlohmann/json.hpp>

#include "fuzz/target.h"
#include "policy/editor/framing.h"
#include "policy/editor/server.h"
#include "policy/editor/uri.h"

namespace {

using namespace postern::policy;
using Json = nlohmann::json;

std::string message(const char* method, const Json& params, bool is_request) {
  Json json{{"jsonrpc", "2.0"}, {"method", method}, {"params", params}};
  if (is_request) json["id"] = 1;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void ask(editor::Server& server, const char* method, const Json& params) {
  const std::vector<std::string> replies = server.receive(message(method, params, true), {});
  require(replies.size() == 1 && Json::parse(replies.front()).contains("result"));
}

void as_stream(editor::Server& server, std::string_view bytes) try {
  editor::MessageReader reader;
  reader.feed(bytes);
  while (const auto next = reader.next()) server.receive(*next, {});
  server.publish();
} catch (const postern::grammar::BadValue& problem) {
  require(*problem.what() != '\0');
}

void as_document(editor::Server& server, std::string_view text) {
  const Json document{{"uri", "untitled:a"}, {"languageId", "gate"}, {"version", 1}, {"text", text}};
  server.receive(message("textDocument/didOpen", {{"textDocument", document}}, false), {});
  server.publish();
  const Json place{{"line", text.size() % 3}, {"character", text.size() % 41}};
  const Json params{{"textDocument", {{"uri", "untitled:a"}}},
                    {"position", place},
                    {"context", Json::object()},
                    {"range", {{"start", place}, {"end", place}}}};
  for (const char* method : {"textDocument/completion", "textDocument/hover", "textDocument/definition",
                             "textDocument/formatting", "textDocument/codeAction"}) {
    ask(server, method, params);
  }
}

void as_uri(std::string_view text) {
  if (const auto path = editor::path_of_uri(text)) require(editor::path_of_uri(editor::uri_of_path(*path)) == path);
}

}  // namespace

void try_input(std::string_view input) {
  if (input.starts_with("file:")) return as_uri(input);
  const FileReader read = [](const std::filesystem::path& path, std::size_t /*limit*/) {
    return FileContent{path, "a.test\n"};
  };
  editor::Server server({.read = read}, {});
  ask(server, "initialize", {{"capabilities", Json::object()}});
  input.starts_with("Content-") ? as_stream(server, input) : as_document(server, input);
}
