#pragma once

#include "daemon/base/file.hpp"

namespace freshet::store {

// A share's bytes, wherever they lie. Thread-safe. Failures are Errors that name the path.
class Stream {
 public:
  virtual ~Stream() = default;

  [[nodiscard]] virtual const Path& path() const = 0;
  // True for a source, which is never written.
  [[nodiscard]] virtual bool holds_everything() const = 0;

  // False when the bytes are no longer there.
  [[nodiscard]] virtual bool read(std::uint64_t offset, MutableBytes out) const = 0;
  virtual void write(std::uint64_t offset, std::span<const ByteView> pieces) = 0;

  // Everything is written and verified: make it durable and put it in place.
  virtual void commit() = 0;
};

}  // namespace freshet::store
