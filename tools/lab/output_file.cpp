#include "tools/lab/output_file.hpp"

#include <cerrno>
#include <fstream>

#include "daemon/base/file.hpp"

namespace freshet::lab {

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (!path_.empty() && !std::ofstream(path_, std::ios::app)) throw_file_error("create", path_, errno);
}

void OutputFile::write(const std::function<void(std::ostream&)>& fill) const {
  if (path_.empty()) return;
  std::ofstream file(path_);
  if (!file) throw_file_error("create", path_, errno);
  fill(file);
  file.close();
  if (!file) throw_file_error("write", path_, errno);
}

}  // namespace freshet::lab
