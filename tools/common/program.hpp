#pragma once

#include <string>
#include <vector>

namespace freshet::tools {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

// How both programs start and end. It is the first thing that main makes.
class Program {
 public:
  using IsKey = bool (*)(std::string_view command, std::string_view value);

  // Sets up signals and the standard descriptors, and overwrites links and keys in the process list.
  Program(std::string name, int argc, char** argv, IsKey is_key = nullptr);

  [[nodiscard]] const std::string& name() const { return name_; }
  // As they were typed, without the program's own name.
  [[nodiscard]] const std::vector<std::string>& arguments() const { return arguments_; }

  // These write what is still queued, and return the exit status.
  [[nodiscard]] int succeed() const;
  [[nodiscard]] int fail(std::string message, int status) const;

 private:
  std::string name_;
  std::vector<std::string> arguments_;
  std::vector<std::string> secrets_;
};

}  // namespace freshet::tools
