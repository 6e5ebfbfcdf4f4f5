// Commands with redirections, or in namespaces of their own.
#pragma once

#include <fstream>

#include "daemon/base/text.hpp"
#include "tests/cli/daemons.hpp"

namespace freshet::test {

inline Arguments joined(Arguments first, const Arguments& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

// The script has the command as "$@".
inline Arguments in_shell(const std::string& script, const Arguments& command) {
  return joined({"/bin/sh", "-ec", script, "sh"}, command);
}

inline Arguments redirected(const std::string& redirection, const Arguments& command) {
  return in_shell(fmt::format("exec \"$@\" {}", redirection), command);
}

inline Arguments unshared(const Arguments& namespaces, const Arguments& command) {
  return joined(joined({"/usr/bin/env", "unshare", "--map-root-user"}, namespaces), command);
}

inline Outcome run_command(const Arguments& command, const Arguments& variables = {}) {
  lab::Child child(command, variables);
  return finish(child);
}

inline bool can_unshare() {
  return run_command(unshared({"--mount", "--uts", "--net", "--pid", "--fork"}, {"true"})).status == 0;
}

// Empty if it cannot be read.
inline std::string process_file(pid_t pid, const std::string& name) {
  std::ifstream file(fmt::format("/proc/{}/{}", pid, name));
  std::string text;
  std::getline(file, text, '\xff');
  return text;
}

inline std::string children_of(pid_t pid) { return process_file(pid, fmt::format("task/{}/children", pid)); }

inline bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace freshet::test
