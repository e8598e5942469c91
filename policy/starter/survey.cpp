#include "policy/starter/survey.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "grammar/text/diagnostic.h"
#include "grammar/text/text.h"
#include "policy/ir/glob.h"
#include "policy/starter/config_file.h"

namespace postern::policy::starter {
namespace {

namespace fs = std::filesystem;
using grammar::split;

// Each member is a list with spaces between its entries.
struct Tool {
  std::string_view name;
  std::string_view variables;
  std::string_view files;  // `$NAME` is a variable that holds a path. A relative path is in the workspace.
  std::string_view keys;   // Patterns for SECTION/KEY.
};

constexpr auto tools = std::to_array<Tool>({
    {"npm", "npm_config_registry NPM_CONFIG_REGISTRY",
     "/etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc $NPM_CONFIG_GLOBALCONFIG ~/.npmrc $NPM_CONFIG_USERCONFIG .npmrc",
     "/registry /@*:registry"},
    {"yarn", "YARN_REGISTRY YARN_NPM_REGISTRY_SERVER", "~/.yarnrc ~/.yarnrc.yml .yarnrc .yarnrc.yml",
     "/registry /@*:registry /npmregistryserver"},
    {"pip", "PIP_INDEX_URL PIP_EXTRA_INDEX_URL",
     "/etc/pip.conf /etc/xdg/pip/pip.conf ~/.pip/pip.conf $XDG_CONFIG_HOME/pip/pip.conf $PIP_CONFIG_FILE "
     "requirements.txt",
     "*/index-url */extra-index-url /i"},
    {"uv", "UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL",
     "/etc/uv/uv.toml $XDG_CONFIG_HOME/uv/uv.toml uv.toml pyproject.toml",
     "index/url tool.uv.index/url */index-url */extra-index-url"},
    {"poetry", "", "pyproject.toml", "tool.poetry.source/url"},
    {"cargo", "", "$CARGO_HOME/config.toml .cargo/config.toml", "source.*/registry registries.*/index"},
    {"go", "GOPROXY", "$XDG_CONFIG_HOME/go/env", "/goproxy"},
    {"conda", "", "/etc/conda/.condarc ~/.condarc $CONDARC", "/channel-alias /channels /default-channels"},
});

std::optional<Endpoint> endpoint_of(std::string_view authority, std::uint16_t usual_port) {
  try {
    return Endpoint::parse(authority.substr(authority.rfind('@') + 1), usual_port);
  } catch (const grammar::BadValue&) {
    return std::nullopt;  // Its message would quote the text.
  }
}

// What follows the scheme, cut where the host ends.
struct UrlParts {
  std::string_view authority;
  std::string_view tail;

  explicit UrlParts(std::string_view rest, std::string_view separators = "/?#")
      : authority(rest.substr(0, rest.find_first_of(separators))), tail(rest.substr(authority.size())) {}

  // A password with a bare slash ends the authority early, and its start would pass for a host and a port.
  bool is_ambiguous() const { return tail.find('@') != npos; }
};

std::optional<std::uint16_t> web_port(std::string_view scheme) {
  const std::string name = grammar::lower_case(scheme);
  if (name.ends_with("https")) return 443;
  return name.ends_with("http") ? std::optional<std::uint16_t>(80) : std::nullopt;
}

std::string repository_of(std::string_view path) {
  std::string name;
  for (const std::string_view part : split(path.substr(0, path.find_first_of("?#")), "/")) {
    name.append("/").append(part);
  }
  if (name.ends_with(".git")) name.resize(name.size() - 4);
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("/._~-").find(c) != npos;
  };
  constexpr std::size_t longest = 1000;
  const bool has_dots = (name + "/").find("./") != npos;
  return name.size() <= longest && !has_dots && std::ranges::all_of(name, is_plain) ? name : "";
}

class Surveyor {
 public:
  explicit Surveyor(const Machine& machine) : machine_(machine) {}

  void add_registries(const Tool& tool) {
    for (const std::string_view name : split(tool.variables, " ")) {
      add_urls(machine_.variable(std::string(name)), {std::string(tool.name), "$" + std::string(name)});
    }
    for (const std::string_view spelled : split(tool.files, " ")) {
      const fs::path path = expanded(spelled);
      if (path.empty()) continue;
      const Remote origin{std::string(tool.name), shown(path), path.is_relative()};
      for (const ConfigEntry& entry : read_config(machine_.file(machine_.roots.workspace / path))) {
        const auto matches = [&](std::string_view key) {
          return TextGlob(std::string(key)).matches(entry.section + "/" + entry.key);
        };
        if (std::ranges::any_of(split(tool.keys, " "), matches)) add_urls(entry.value, origin);
      }
    }
  }

  void add_git_remotes() {
    for (const ConfigEntry& entry : read_config(git_config())) {
      if (entry.section.starts_with("remote ") && entry.key == "url") add_git_url(entry.value);
    }
  }

  std::vector<Remote> take() { return std::move(found_); }

 private:
  fs::path expanded(std::string_view spelled) const {
    const fs::path home = machine_.roots.home;
    if (spelled.starts_with("~/")) return home / spelled.substr(2);
    if (!spelled.starts_with('$')) return spelled;
    const std::string name(spelled.substr(1, spelled.find('/') - 1));
    std::string start = machine_.variable(name);
    if (start.empty() && name == "XDG_CONFIG_HOME") start = home / ".config";
    if (start.empty() && name == "CARGO_HOME") start = home / ".cargo";
    return start.empty() ? "" : start.append(spelled.substr(name.size() + 1));
  }

  std::string shown(const fs::path& path) const {
    const auto rest = path.is_absolute() ? path_within(machine_.roots.home, path.native()) : std::nullopt;
    return rest ? "~" + std::string(*rest) : path.string();
  }

  void add_urls(std::string_view value, const Remote& origin) {
    const std::vector<std::string_view> words = split(value, " \t\n,|\"'");
    // A password that holds one of those separators leaves its `@` in a word of its own.
    const bool is_torn =
        std::ranges::any_of(words, [](std::string_view word) { return word.find('@') < word.find("://"); });
    for (const std::string_view word : words) {
      if (word.starts_with('#') || word.starts_with(';')) break;
      const std::size_t scheme_end = word.find("://");
      const auto port = web_port(word.substr(0, scheme_end));
      if (scheme_end == npos || !port) continue;
      const UrlParts url(word.substr(scheme_end + 3));
      found_.push_back(origin);
      if (!is_torn && !url.is_ambiguous()) found_.back().endpoint = endpoint_of(url.authority, *port);
    }
  }

  std::string first_line(const fs::path& path) const {
    const std::string text = machine_.file(path);
    return text.substr(0, text.find_first_of("\r\n"));
  }

  // In a linked work tree or a submodule, `.git` is a file that names the folder.
  std::string git_config() const {
    constexpr std::string_view mark = "gitdir: ";
    for (fs::path folder = machine_.roots.workspace; folder.has_relative_path(); folder = folder.parent_path()) {
      if (folder == machine_.roots.home) break;
      fs::path git = folder / ".git";
      if (const std::string link = first_line(git); link.starts_with(mark)) git = folder / link.substr(mark.size());
      std::string config = machine_.file(git / first_line(git / "commondir") / "config");
      if (!config.empty()) return config;
    }
    return {};
  }

  void add_git_url(std::string_view text) {
    if (text.size() > 1 && text.starts_with('"') && text.ends_with('"')) text = text.substr(1, text.size() - 2);
    const std::size_t scheme_end = text.find("://");
    const bool is_short = scheme_end == npos;  // USER@HOST:PATH
    if (is_short ? text.find(':') >= text.find('/') : text.starts_with("file:")) return;
    const auto port = is_short ? std::nullopt : web_port(text.substr(0, scheme_end));
    const UrlParts url = is_short ? UrlParts(text, ":") : UrlParts(text.substr(scheme_end + 3));

    Remote& remote = found_.emplace_back(Remote{.tool = "git", .source = ".git/config", .from_project = true});
    remote.repository = url.is_ambiguous() ? "" : repository_of(url.tail.substr(is_short ? 1 : 0));
    if (remote.repository.empty()) return;
    remote.endpoint = endpoint_of(url.authority, port.value_or(443));
    remote.uses_ssh = !port;
    if (remote.endpoint && remote.uses_ssh) remote.endpoint->port = 443;
  }

  const Machine& machine_;
  std::vector<Remote> found_;
};

}  // namespace

std::vector<Remote> survey(const Machine& machine) {
  Surveyor surveyor(machine);
  for (const Tool& tool : tools) surveyor.add_registries(tool);
  surveyor.add_git_remotes();
  return surveyor.take();
}

}  // namespace postern::policy::starter
