#pragma once

#include <memory>

#include "core/util/bytes.hpp"

namespace freshet {

// The bytes of a block, a packet or a sealed record. A backend subclasses it to keep them where it
// reaches them fastest, and accepts any other backend's. Immutable, so any thread may read it.
class Payload {
 public:
  virtual ~Payload() = default;
  [[nodiscard]] virtual std::size_t size() const = 0;
  // In host memory. May wait for a copy from the GPU.
  [[nodiscard]] virtual ByteView bytes() const = 0;
  // For a payload on a GPU: its copy in host memory, which holds on to nothing else. Null for any other.
  [[nodiscard]] virtual std::shared_ptr<const Payload> host_copy() const { return nullptr; }
};

using PayloadRef = std::shared_ptr<const Payload>;

inline PayloadRef in_host_memory(const PayloadRef& payload) {
  const PayloadRef copy = payload->host_copy();
  return copy ? copy : payload;
}

// A payload that is being filled: write all of `bytes`, then hand on `payload`.
struct PayloadDraft {
  PayloadRef payload;
  MutableBytes bytes;
};

// Uninitialised host memory. Buffers are recycled, so steady traffic causes no page faults.
PayloadDraft allocate_host_payload(std::size_t size);

PayloadRef copy_to_payload(ByteView bytes);

}  // namespace freshet
