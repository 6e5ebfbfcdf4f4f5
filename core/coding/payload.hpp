#pragma once

#include <memory>
#include <optional>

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
  // For take_over() alone. Makes it this long where it lies, and returns its bytes. Empty if it cannot.
  virtual MutableBytes resize_in_place(std::size_t /*size*/) { return {}; }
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

// The same memory with another size, to be overwritten: that is in the core's cache, where a fresh buffer may
// not be. Empty if anything else refers to the payload, or it has no room. The caller must be done with its
// old size.
std::optional<PayloadDraft> take_over(const PayloadRef& payload, std::size_t size);

// Uninitialised host memory. Buffers are recycled, so steady traffic causes no page faults.
PayloadDraft allocate_host_payload(std::size_t size);

PayloadRef copy_to_payload(ByteView bytes);

}  // namespace freshet
