// The IN and OUT of a command that turns one file into another. "-" is standard input or output.
#pragma once

#include "daemon/base/file.hpp"

namespace freshet::lab {

// Read once from its start, so it may be a pipe.
class InputStream {
 public:
  explicit InputStream(const std::string& name);

  [[nodiscard]] const Path& path() const { return file_.path(); }
  // Fewer bytes than asked for only at the end.
  [[nodiscard]] std::size_t read(MutableBytes out);
  [[nodiscard]] Bytes read_rest() { return file_.read_rest(); }

 private:
  File file_;
};

// A file has no name until it is committed, so neither an error nor a kill leaves part of one, and IN may be
// OUT. A pipe or a device is written as the bytes come.
class OutputStream {
 public:
  explicit OutputStream(const std::string& name, mode_t mode = 0666);
  OutputStream(const OutputStream&) = delete;
  OutputStream& operator=(const OutputStream&) = delete;
  ~OutputStream();

  void write(ByteView bytes);
  void commit(IfExists if_exists = IfExists::kReplace);  // Under kKeep, throws Error if the name is taken.

 private:
  File open(const std::string& name, mode_t mode);

  Path target_;  // Empty for a pipe or a device.
  Path draft_;   // The file's name until the commit, if it has one.
  File file_;
};

}  // namespace freshet::lab
