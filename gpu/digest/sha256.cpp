#include "gpu/digest/sha256.hpp"

#include "gpu/device/payloads.hpp"
#include "gpu/device/pipeline.hpp"
#include "gpu/digest/sha256_kernel.hpp"

namespace freshet::gpu {
namespace {

// A chunk gives nearly every scheduler of an H100 a warp. The GPU starts on it while the host looks up the
// messages of the next.
constexpr std::size_t kMaxChunkMessages = 16384;
// The lookups are cache misses, and bound a batch of short messages.
constexpr std::size_t kLookAhead = 16;

}  // namespace

std::vector<Digest> sha256_many(Device& device, std::span<const PayloadRef> messages) {
  std::vector<Digest> digests;
  digests.reserve(messages.size());
  const auto message_bytes = [&](std::size_t i) {
    if (i + kLookAhead < messages.size()) __builtin_prefetch(messages[i + kLookAhead].get());
    return gathered_bytes(device, *messages[i]);
  };
  const auto enqueue = [&](StreamContext& lane, Chunk chunk) -> Finish {
    const std::span<Digest> results = lane.mapped<Digest>(chunk.count);
    launch_sha256(lane.stream(), locate(lane, chunk.of(messages), Reads::kOften),
                  static_cast<unsigned>(chunk.count), results.front().data());
    return [&digests, results] { digests.insert(digests.end(), results.begin(), results.end()); };
  };
  run_pipeline(device, messages.size(), message_bytes, enqueue, Overlap::kOn, kMaxChunkMessages);
  return digests;
}

}  // namespace freshet::gpu
