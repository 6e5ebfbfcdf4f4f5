#pragma once

#include "daemon/base/file.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::store {

// From the end of one to the start of the next.
inline constexpr Duration kCheckpointInterval = std::chrono::seconds(2);

// A share's bytes, wherever they lie. Thread-safe. Failures are Errors that name the path.
class Stream {
 public:
  virtual ~Stream() = default;

  [[nodiscard]] virtual const Path& path() const = 0;

  // False when the bytes are no longer there.
  [[nodiscard]] virtual bool read(std::uint64_t offset, MutableBytes out) const = 0;
  // This block is no longer what was written or hashed. A stream that is unfinished throws.
  virtual void on_changed(std::uint64_t offset, std::size_t size) = 0;
  // The first few entries of the file table that were found changed.
  [[nodiscard]] virtual std::vector<std::uint32_t> changed_files() const { return {}; }

  // Whole blocks, which have matched their digests.
  virtual void write(std::uint64_t offset, std::span<const ByteView> pieces) = 0;
  // Makes what has been written so far outlast a crash.
  virtual void checkpoint() {}
  // Everything is written and verified: make it durable and put it in place.
  virtual void commit() {}
};

}  // namespace freshet::store
