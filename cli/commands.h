// Each function adds one command to `postern`, and lives in the file of that command's name.
#pragma once

#include "cli/arguments.h"

namespace postern::cli {

void add_approve(Command& postern);
void add_deny(Command& postern);  // In approve.cpp.
void add_pending(Command& postern);
void add_audit(Command& postern);
void add_diff(Command& postern);
void add_doctor(Command& postern);
void add_run(Command& postern);
void add_mcp(Command& postern);
void add_learn(Command& postern);
void add_proxy(Command& postern);
void add_check(Command& postern);
void add_lint(Command& postern);
void add_fmt(Command& postern);
void add_test(Command& postern);
void add_hook(Command& postern);
void add_import(Command& postern);
void add_init(Command& postern);
void add_hub(Command& postern);
void add_login(Command& postern);
void add_logout(Command& postern);  // In login.cpp.
void add_lsp(Command& postern);
void add_show(Command& postern);
void add_trust(Command& postern);
void add_tunnel(Command& postern);

}  // namespace postern::cli
