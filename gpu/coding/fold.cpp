#include "gpu/coding/fold.hpp"

#include "core/coding/words.hpp"
#include "core/field/weighted_sum.hpp"
#include "gpu/device/payloads.hpp"
#include "gpu/digest/parsha256.hpp"

namespace freshet::gpu {

void write_fold_weights(std::span<const Scalar> weights, std::span<FoldWeight> out) {
  for (std::size_t j = 0; j < weights.size(); ++j) {
    require((weights[j].limb[2] | weights[j].limb[3]) == 0, "a weight of the batch check is below 2^128");
    out[j] = low_limbs<4>(weights[j]);
  }
}

Pending<Folded> fold(Device& device, const FoldJob& job) {
  const std::size_t count = job.inputs.size();
  require(count > 0 && job.weights.size() == count && job.to_digest <= count, "one weight an input");
  for (const PayloadRef& input : job.inputs) word_bytes(input->size(), job.words);

  const PayloadDraft sum = allocate_pinned_payload(device, job.words * kCodedWordBytes);
  const bool is_reachable = is_pinned(device, *sum.payload);
  auto running = std::make_unique<StreamContext>(device, StreamContext::ShortTables::kOnHost);
  StreamContext& lane = *running;
  lane.keep_alive(sum.payload);
  for (const PayloadRef& input : job.inputs) lane.keep_alive(input);
  const DeviceSpan* inputs = locate(lane, job.inputs, Reads::kOften);
  const std::span<const Digest> digests =
      enqueue_digests(lane, job.params, std::span(job.inputs).first(job.to_digest), inputs);
  auto* result = is_reachable ? sum.bytes.data() : lane.scratch<std::uint8_t>(sum.bytes.size());
  launch_fold(lane.stream(), {.inputs = inputs,
                              .weights = lane.upload<FoldWeight>(
                                  count, std::bind_front(write_fold_weights, std::span(job.weights))),
                              .input_count = static_cast<unsigned>(count),
                              .words = static_cast<unsigned>(job.words),
                              .sum = result,
                              .out_of_range = lane.scratch<bool>(1)});
  if (!is_reachable) lane.copy(sum.bytes.data(), result, sum.bytes.size());
  return Pending<Folded>::until([running = std::move(running), sum = sum.payload, digests] {
    running->wait();
    return Folded{sum, {digests.begin(), digests.end()}};
  });
}

}  // namespace freshet::gpu
