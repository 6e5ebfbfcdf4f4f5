#pragma once

#include <functional>
#include <ostream>
#include <string>

namespace freshet::lab {

// A file for the result of long work. The path is tried at once, so that a wrong one costs no run, but the
// file keeps its content until there is a new one. An empty path stands for no file. Both calls throw Error.
class OutputFile {
 public:
  explicit OutputFile(std::string path);

  void write(const std::function<void(std::ostream&)>& fill) const;

 private:
  std::string path_;
};

}  // namespace freshet::lab
