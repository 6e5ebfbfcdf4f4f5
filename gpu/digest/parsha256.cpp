#include "gpu/digest/parsha256.hpp"

#include "core/digest/parsha256.hpp"
#include "gpu/device/payloads.hpp"
#include "gpu/device/pipeline.hpp"
#include "gpu/digest/parsha256_kernel.hpp"

namespace freshet::gpu {
namespace {

// One launch for each run of equally long messages. The blocks of a share are one run.
Finish enqueue_digests(Lane& lane, ParshaParams params, std::span<const PayloadRef> messages,
                       std::span<Digest> digests) {
  const CardSpan* located = locate(lane, messages, Reads::kOften);
  const std::span<Digest> results = lane.mapped<Digest>(messages.size());
  for (std::size_t first = 0, end = 0; first < messages.size(); first = end) {
    const std::size_t size = messages[first]->size();
    while (end < messages.size() && messages[end]->size() == size) ++end;
    const ParshaShape shape = ParshaShape::of(size, params);
    if (shape.height <= kMaxCardTreeHeight) {
      launch_parsha256(lane.stream(),
                       {located + first, static_cast<unsigned>(end - first), shape, results[first].data()});
    } else {
      for (std::size_t i = first; i < end; ++i) results[i] = parsha256(messages[i]->bytes(), params);
    }
  }
  return [results, digests] { std::ranges::copy(results, digests.begin()); };
}

}  // namespace

std::vector<Digest> parsha256_many(Device& device, ParshaParams params,
                                   std::span<const PayloadRef> messages) {
  check_parsha_params(params);
  std::vector<Digest> digests(messages.size());
  const auto message_bytes = [&](std::size_t i) { return gathered_bytes(device, *messages[i]); };
  run_pipeline(device, messages.size(), message_bytes, [&](Lane& lane, Chunk chunk) {
    return enqueue_digests(lane, params, chunk.of(messages), chunk.of(std::span(digests)));
  });
  return digests;
}

}  // namespace freshet::gpu
