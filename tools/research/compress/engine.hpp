// Turns chunks into records and back, on one CPU core or on the GPU. Both write the same bytes.
#pragma once

#include <memory>

#include "tools/research/compress/container.hpp"

namespace freshet::gpu {
class Device;
}

namespace freshet::compress {

struct HostMemory {
  MutableBytes bytes;
  std::shared_ptr<void> owner;
};

// The room that Engine::encode needs.
constexpr std::size_t records_bound(std::size_t plain_bytes) {
  return plain_bytes + ceil_div(plain_bytes, kChunkBytes) * kRecordHeaderBytes + kEncoderSlack;
}

class Engine {
 public:
  virtual ~Engine() = default;

  // Uninitialised, and of the kind that this engine reaches fastest. Any other memory works too.
  virtual HostMemory allocate(std::size_t size) = 0;

  // How much of a stream is worth taking at a time: whole chunks.
  [[nodiscard]] virtual std::size_t window_bytes() const = 0;

  // `plain` is whole chunks, unless it ends the file. Returns the length of the records.
  virtual std::size_t encode(Ledger& ledger, ByteView plain, MutableBytes records) = 0;

  // Takes the records that are there and fit, and returns the length of their chunks. Throws InvalidData.
  virtual std::size_t decode(RecordReader& reader, MutableBytes plain) = 0;
};

std::unique_ptr<Engine> make_cpu_engine();

// Only in a build with CUDA. Others call make_engine.
std::unique_ptr<Engine> make_gpu_engine(std::shared_ptr<gpu::Device> device);

}  // namespace freshet::compress
