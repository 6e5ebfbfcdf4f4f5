#pragma once

#include <cstdlib>
#include <optional>
#include <sstream>
#include <string>

#include <unistd.h>

namespace freshet::test {

// The path of a program on $PATH, for tests that are skipped without it.
inline std::optional<std::string> find_program(const std::string& name) {
  const char* path = secure_getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string candidate; std::getline(folders, candidate, ':');) {
    candidate.append("/").append(name);
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return std::nullopt;
}

}  // namespace freshet::test
