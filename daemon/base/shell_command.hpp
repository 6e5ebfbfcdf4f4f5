#pragma once

#include <functional>
#include <map>
#include <string>

namespace freshet {

// Runs the command with `sh -c`, in a process group of its own, with no input and with its output on stderr.
// Once `is_stopped` says so, the group gets SIGTERM, and soon after SIGKILL. Returns what went wrong, to
// follow "it", or nothing.
std::string run_shell_command(const std::string& command, const std::map<std::string, std::string>& variables,
                              const std::function<bool()>& is_stopped);

}  // namespace freshet
