#pragma once

#include <functional>
#include <string>
#include <vector>

namespace freshet {

// Runs the command with `sh -c`, in a process group of its own, with no input and with its output on stderr.
// Once `is_stopped` says so, the group gets SIGTERM, and soon after SIGKILL. Returns what went wrong, to
// follow "it", or nothing. Each variable is NAME=VALUE.
std::string run_shell_command(const std::string& command, const std::vector<std::string>& variables,
                              const std::function<bool()>& is_stopped);

}  // namespace freshet
