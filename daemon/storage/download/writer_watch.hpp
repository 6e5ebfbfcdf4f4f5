#pragma once

#include <memory>
#include <optional>

#include "daemon/base/file.hpp"

namespace freshet::storage {

// Whether anybody has this file open for writing, or mapped so. Empty if the kernel does not tell us.
std::optional<bool> has_writer(const File& read_only);

// Notices another writer of a file that we have open for writing. Times cannot: our own writes overwrite
// them.
class WriterWatch {
 public:
  explicit WriterWatch(const File& file);
  WriterWatch(const WriterWatch&) = delete;
  WriterWatch& operator=(const WriterWatch&) = delete;
  ~WriterWatch();

  // False where the kernel has no inotify watch to spare.
  [[nodiscard]] bool is_active() const { return watch_ >= 0; }
  // Whether one has closed the file since the last call.
  [[nodiscard]] bool saw_writer() const;

 private:
  struct Inotify;

  std::shared_ptr<Inotify> inotify_;
  int watch_;
};

}  // namespace freshet::storage
