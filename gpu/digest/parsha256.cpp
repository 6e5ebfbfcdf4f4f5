#include "gpu/digest/parsha256.hpp"

#include "core/digest/parsha256.hpp"
#include "gpu/device/payloads.hpp"
#include "gpu/device/pipeline.hpp"
#include "gpu/digest/parsha256_kernel.hpp"

namespace freshet::gpu {
namespace {

// The GPU starts on one chunk while the host looks up the messages of the next.
constexpr std::size_t kMaxChunkTrees = 1024;

}  // namespace

// One task for each run of equally long messages. The blocks of a share are one run.
std::span<const Digest> enqueue_digests(StreamContext& lane, ParshaParams params,
                                        std::span<const PayloadRef> messages, const DeviceSpan* located) {
  check_parsha_params(params);
  const std::span<Digest> results = lane.mapped<Digest>(messages.size());
  for (std::size_t first = 0, end = 0; first < messages.size(); first = end) {
    const std::size_t size = messages[first]->size();
    while (end < messages.size() && messages[end]->size() == size) ++end;
    const auto count = static_cast<unsigned>(end - first);
    const ParshaShape shape = ParshaShape::of(size, params);
    const std::size_t scratch_bytes = count * parsha256_scratch_bytes(shape);
    std::uint8_t* scratch = scratch_bytes == 0 ? nullptr : lane.scratch<std::uint8_t>(scratch_bytes);
    launch_parsha256(lane.stream(), {located + first, count, shape, scratch, results[first].data()});
  }
  return results;
}

std::vector<Digest> parsha256_many(Device& device, ParshaParams params,
                                   std::span<const PayloadRef> messages) {
  check_parsha_params(params);
  std::vector<Digest> digests;
  digests.reserve(messages.size());
  const auto message_bytes = [&](std::size_t i) {
    const std::size_t scratch_bytes = parsha256_scratch_bytes(ParshaShape::of(messages[i]->size(), params));
    return gathered_bytes(device, *messages[i]) + scratch_bytes;
  };
  const auto enqueue = [&](StreamContext& lane, Chunk chunk) -> Finish {
    const DeviceSpan* located = locate(lane, chunk.of(messages), Reads::kOften);
    const std::span<const Digest> results = enqueue_digests(lane, params, chunk.of(messages), located);
    return [&digests, results] { digests.insert(digests.end(), results.begin(), results.end()); };
  };
  run_pipeline(device, messages.size(), message_bytes, enqueue, Overlap::kOn, kMaxChunkTrees);
  return digests;
}

}  // namespace freshet::gpu
