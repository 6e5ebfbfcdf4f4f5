// The arrays that execve and posix_spawn take.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <unistd.h>

namespace freshet {

// Ends in a null. The texts must outlive it.
inline std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// This process's, with these added or replaced. Each is NAME=VALUE.
inline std::vector<std::string> environment_with(const std::vector<std::string>& variables) {
  std::vector<std::string> all = variables;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view text = *inherited;
    const auto overrides = [name = text.substr(0, text.find('=') + 1)](const std::string& variable) {
      return variable.starts_with(name);
    };
    if (std::ranges::none_of(variables, overrides)) all.emplace_back(text);
  }
  return all;
}

}  // namespace freshet
