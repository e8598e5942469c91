#include "gateway/mcp/catalogue.h"

#include <climits>

#include "gateway/mcp/tools.h"

namespace postern::gateway::mcp {
namespace {

using Type = Parameter::Type;

// Linux takes 128 KiB for one argument.
constexpr std::uint64_t max_command_bytes = std::uint64_t{120} << 10;
constexpr std::uint64_t max_variables_bytes = std::uint64_t{64} << 10;
constexpr std::uint64_t max_content_bytes = std::uint64_t{8} << 20;
constexpr std::uint64_t max_path_bytes = PATH_MAX - 1;
constexpr std::uint64_t max_exact_number = (std::uint64_t{1} << 53) - 1;

constexpr Parameter required(Parameter parameter) {
  parameter.is_required = true;
  return parameter;
}

constexpr Parameter path =
    required({"path", Type::text, "Absolute, or relative to the workspace. Links are followed.", max_path_bytes, 1});
constexpr Parameter job = required({"job", Type::number, "The number that `run` gave.", max_exact_number, 1});

Tool run_tool() {
  return {"run",
          "Runs bash text and gives its output and exit status. Each call is a new shell with no input or terminal; "
          "files and running processes last from call to call. The text is first checked against a security policy, "
          "which the `policy` tool describes. Refused hosts are listed in <sandbox_violations>.",
          {required({"command", Type::text, "The bash text.", max_command_bytes}),
           {"cwd", Type::text, "The folder to start in. By default, the workspace.", max_path_bytes},
           {"env", Type::variables, "More environment variables, for this command only.", max_variables_bytes},
           {"timeout", Type::number, "Seconds until it is ended. By default 120, or no limit in the background.",
            max_timeout_seconds, 1},
           {"max_output", Type::number,
            "Bytes to keep of each of stdout and stderr, half from each end. By default 30000.", max_output_bytes},
           {"background", Type::flag, "Answer at once with a job's number, for `job_output` and `job_kill`."}},
          run_command};
}

std::vector<Tool> all_tools() {
  return {
      run_tool(),
      {"job_output",
       "Gives what a background job has printed since it was last asked, and its exit status once it has ended.",
       {job, {"wait", Type::number, "Seconds to wait for its end first. By default 0.", max_timeout_seconds}},
       give_job_output,
       true},
      {"job_kill", "Ends a background job and its process group, and gives the rest of its output.", {job}, kill_job},
      {"job_list", "Lists the background jobs, with their states.", {}, list_jobs, true},
      {"read",
       "Reads a file of up to 1 MiB, or a range of bytes of any file. What is not text comes as base64.",
       {path,
        {"offset", Type::number, "The first byte, counted from 0.", max_exact_number},
        {"length", Type::number, "How many bytes at most.", max_read_bytes}},
       read_file,
       true},
      {"write",
       "Creates or replaces a file in one step, so that nothing ever sees a part of it. Missing folders are made.",
       {path,
        required({"content", Type::bytes, "All that the file is to hold.", max_content_bytes}),
        {"encoding", Type::text, "How `content` is written: `utf-8` (the default) or `base64`.", max_path_bytes}},
       write_file},
      {"stat",
       "Says whether a path exists, and gives its type, size, permissions and time of change.",
       {path},
       stat_path,
       true},
      {"realpath",
       "Gives the absolute path that a path leads to, past every link, and whether that exists.",
       {path},
       resolve_path,
       true},
      {"policy",
       "Says what the security policy allows, what needs approval and what it refuses.",
       {},
       describe_policy,
       true},
  };
}

}  // namespace

const std::vector<Tool>& catalogue() {
  static const std::vector<Tool> tools = all_tools();
  return tools;
}

}  // namespace postern::gateway::mcp
