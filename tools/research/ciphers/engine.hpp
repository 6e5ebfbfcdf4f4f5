// One stream of bytes through a cipher, from memory to memory and without padding.
#pragma once

#include "core/coding/payload.hpp"
#include "gpu/backend_choice.hpp"
#include "tools/research/ciphers/cipher.hpp"

namespace freshet::crypt {

class Engine {
 public:
  virtual ~Engine() = default;

  // How much a call should be given: a multiple of the block size.
  [[nodiscard]] virtual std::size_t batch_bytes() const = 0;

  // The memory that this engine reads and writes fastest.
  virtual PayloadDraft allocate(std::size_t size) = 0;

  // Goes on where the last call ended. Takes whole blocks, except at the end of a CTR stream. The output is
  // as long as the input, and is either the same memory or apart from it.
  virtual void transform(ByteView input, MutableBytes output) = 0;
};

// The GPU's; or OpenSSL's on this core, if the device is null or the cipher serial.
std::unique_ptr<Engine> make_engine(const Cipher& cipher, const std::shared_ptr<gpu::Device>& device);

}  // namespace freshet::crypt
