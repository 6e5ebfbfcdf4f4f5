#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "daemon/base/file.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::lab {

// A program that we started, with its output captured. It never outlives this object or this process.
class Child {
 public:
  // `variables` are NAME=VALUE, and override those of this process.
  explicit Child(const std::vector<std::string>& arguments, const std::vector<std::string>& variables = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Never blocks. The status, or 128 plus the signal, once it has ended.
  std::optional<int> exit_status();
  // Empty if it is still running at the deadline.
  std::optional<int> wait(Duration stall_timeout);
  void signal(int number);
  [[nodiscard]] pid_t pid() const { return pid_; }

  // Whole lines of stdout that have not been taken yet.
  std::vector<std::string> take_lines();
  [[nodiscard]] std::string standard_error() const;

  // Known once it has ended.
  [[nodiscard]] std::uint64_t peak_memory_bytes() const { return peak_memory_bytes_; }

 private:
  File out_;
  File err_;
  pid_t pid_ = -1;
  std::uint64_t taken_bytes_ = 0;
  std::optional<int> status_;
  std::uint64_t peak_memory_bytes_ = 0;
};

// A fresh folder under $TMPDIR that is removed with all it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const Path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  Path path_;
};

// Another of Freshet's programs, from the folder of this one.
std::string sibling_program(const std::string& name);

}  // namespace freshet::lab
