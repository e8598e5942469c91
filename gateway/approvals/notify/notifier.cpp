#include "gateway/approvals/notify/notifier.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "gateway/approvals/program.h"
#include "gateway/proxy/io/blocking.h"
#include "grammar/text/text.h"
#include "policy/ir/setting.h"

namespace postern::gateway {
namespace {

using Json = nlohmann::json;
using grammar::shortened;

// An agent in a loop must not bury the terminal or the channel.
constexpr std::size_t max_announced = 20;
constexpr std::chrono::seconds patience{10};

std::string slack_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string how_to_answer(const RequestView& view) {
  if (!view.link.empty()) return fmt::format("It needs {}: {}", describe_needs(view), view.link);
  const std::string needs = view.needs.empty() ? "" : fmt::format("It needs {}. ", describe_needs(view));
  return fmt::format("{}See it with `postern pending`; then `postern approve {}` or `postern deny {}`.", needs, view.id,
                     view.id);
}

// No message has the URL, which is a secret.
void post_json(const policy::Url& url, const std::string& json) {
  constexpr std::size_t max_answer_bytes = 64 << 10;
  const Patience until{std::chrono::steady_clock::now() + patience};
  const int status = post_once(url, "Content-Type: application/json\r\n", json, max_answer_bytes, until).head.status;
  if (status >= 300) throw std::runtime_error(fmt::format("the webhook answered {}", status));
}

}  // namespace

std::string slack_message(const RequestView& view) {
  const std::string& starter = view.link.empty() ? view.user : view.requester;
  const std::string text = fmt::format("Postern holds {} for approval: {}\nRule: {}\nAgent: {}, started by {}\n{}",
                                       view.id, shortened(view.action, 300), shortened(view.cause, 300),
                                       shortened(view.agent, 60), starter, how_to_answer(view));
  constexpr std::size_t max_block = 2900;
  const Json plain{{"type", "plain_text"}, {"text", shortened(slack_escaped(text), max_block)}, {"emoji", false}};
  const Json message{{"text", slack_escaped(text)},
                     {"mrkdwn", false},
                     {"unfurl_links", false},
                     {"unfurl_media", false},
                     {"blocks", Json::array({Json{{"type", "section"}, {"text", plain}}})}};
  return message.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void Notifier::say(const std::string& message) const {
  (options_.announce ? options_.announce : options_.say)(message);
}

void Notifier::announce(const RequestView& view, std::size_t open, const Rulebook& rulebook) {
  if (open == max_announced + 1) say("more requests wait for approval, and `postern pending` lists them");
  if (open > max_announced) return;
  say(fmt::format("holding {} for approval: {}\n  {}", shortened(view.action, 300), view.cause, how_to_answer(view)));

  // A later policy is one that the command may have written.
  const std::string& target = rulebook.policies().front()->ir->settings().text(policy::Setting::notify);
  if (target.empty()) return;
  const auto job = [this, target, view] {
    try {
      if (!is_closing_) notify(target, view);
    } catch (const std::exception& error) {
      say(grammar::printable(fmt::format("warning: nobody was notified of {}: {}", view.id, error.what())));
    }
  };
  try {
    worker_.post(job);
  } catch (const std::system_error& no_thread) {
    say(fmt::format("warning: nobody was notified of {}: {}", view.id, no_thread.what()));
  }
}

void Notifier::notify(const std::string& target, const RequestView& view) const {
  if (!target.starts_with('/')) return post_json(policy::Url::parse(target), slack_message(view));
  ProgramCall call{.input = Json(view).dump(-1, ' ', false, Json::error_handler_t::replace) + "\n", .limit = patience};
  for (const std::string_view word : grammar::split(target, " \t")) {
    std::error_code missing;
    if (word.starts_with('/') && std::filesystem::exists(word, missing) &&
        options_.could_be_planted(std::string(word))) {
      throw std::runtime_error(fmt::format("`notify` names {}, which the command could have written", word));
    }
    call.words.emplace_back(word);
  }
  run_program(std::move(call));
}

}  // namespace postern::gateway
