#include "gpu/coding/coding.hpp"

#include "core/coding/words.hpp"
#include "gpu/coding/inversion.hpp"
#include "gpu/device/payloads.hpp"

namespace freshet::gpu {
namespace {

// False if that cuts a weight short. Weights are read once: at n = 128 this takes as long as the product.
bool pack_one_limb_weights(std::span<const MixJob> jobs, std::uint32_t* packed) {
  for (const MixJob& job : jobs) {
    std::uint64_t low_bits = 0;
    std::uint64_t high_bits = 0;
    for (const Scalar& weight : job.weights.cells()) {
      low_bits |= weight.limb[0];
      high_bits |= weight.limb[1] | weight.limb[2] | weight.limb[3];
      *packed++ = static_cast<std::uint32_t>(weight.limb[0]);
    }
    if ((low_bits >> 32 | high_bits) != 0) return false;
  }
  return true;
}

CardWeights upload_weights(Lane& lane, std::span<const MixJob> jobs) {
  std::size_t count = 0;
  for (const MixJob& job : jobs) count += job.weights.cells().size();
  const std::span<std::uint32_t> packed = lane.mapped<std::uint32_t>(count);
  if (pack_one_limb_weights(jobs, packed.data())) {
    auto* on_card = lane.scratch<std::uint32_t>(count);
    lane.copy(on_card, packed.data(), packed.size_bytes());
    return {on_card, 1};
  }
  const Scalar* full = lane.upload<Scalar>(count, [&](std::span<Scalar> staged) {
    auto next = staged.begin();
    for (const MixJob& job : jobs) next = std::ranges::copy(job.weights.cells(), next).out;
  });
  return {reinterpret_cast<const std::uint32_t*>(full), 8};
}

Product product_of(const MixJob& job) {
  require(job.weights.rows() == 0 || job.weights.columns() == job.inputs.size(), "one weight for each input");
  return {job.inputs, job.words, job.weights.rows()};
}

Product product_of(const DecodeJob& job) {
  require(job.vectors.rows() == job.packets.size(), "one vector for each packet");
  return {job.packets, job.words, job.wanted.size()};
}

template <class Job>
std::vector<Product> products_of(std::span<const Job> jobs) {
  std::vector<Product> products;
  products.reserve(jobs.size());
  for (const Job& job : jobs) products.push_back(product_of(job));
  return products;
}

// The outputs are the caller's, however the batch is cut. Part of them counts all the same, so that a batch
// whose inputs are on the card still comes in chunks, and the CPU prepares one while the card runs another.
std::size_t chunk_share(const Device& device, const Product& product) {
  std::size_t bytes = product.outputs * product.words * kCodedWordBytes / 2;
  for (const PayloadRef& input : product.inputs) bytes += gathered_bytes(device, *input);
  return bytes;
}

}  // namespace

std::vector<Payloads> mix(Device& device, std::span<const MixJob> jobs, TensorCores tensor_cores) {
  std::vector<Payloads> results(jobs.size());
  const std::vector<Product> products = products_of(jobs);
  const auto job_bytes = [&](std::size_t i) {
    return chunk_share(device, products[i]) + jobs[i].weights.cells().size_bytes();
  };
  run_pipeline(device, jobs.size(), job_bytes, [&](Lane& lane, Chunk chunk) {
    return enqueue_products(lane, chunk.of(std::span(products)), upload_weights(lane, chunk.of(jobs)),
                            kCodedWordBytes, tensor_cores, chunk.of(std::span(results)));
  });
  return results;
}

std::vector<Payloads> decode(Device& device, std::span<const DecodeJob> jobs, TensorCores tensor_cores) {
  std::vector<Payloads> results(jobs.size());
  const std::vector<Product> products = products_of(jobs);
  const auto job_bytes = [&](std::size_t i) {
    return chunk_share(device, products[i]) + inversion_bytes(jobs[i]);
  };
  run_pipeline(device, jobs.size(), job_bytes, [&](Lane& lane, Chunk chunk) -> Finish {
    const Inverses inverses = enqueue_inversions(lane, chunk.of(jobs));
    Finish drop_too_wide = enqueue_products(lane, chunk.of(std::span(products)), {inverses.weights, 8},
                                            kSourceWordBytes, tensor_cores, chunk.of(std::span(results)));
    return [inverses, drop_too_wide = std::move(drop_too_wide)] {
      require(std::ranges::count(inverses.singular, true) == 0,
              "the packets of a decode job are independent");
      drop_too_wide();
    };
  });
  return results;
}

}  // namespace freshet::gpu
