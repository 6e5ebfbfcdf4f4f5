#include "gpu/coding/coding.hpp"

#include "core/coding/words.hpp"
#include "gpu/coding/inversion.hpp"
#include "gpu/device/payloads.hpp"

namespace freshet::gpu {
namespace {

// An inversion is a long chain of steps, which fills the GPU only when many run together. With more than
// this, the GPU would wait too long for the CPU to prepare the first chunk.
constexpr std::size_t kMaxChunkDecodings = 32;

const Matrix& coefficients(const MixJob& job) { return job.weights; }
const Matrix& coefficients(const DecodeJob& job) { return job.vectors; }

template <class Job>
GpuCoefficients upload_coefficients_of(StreamContext& lane, std::span<const Job> jobs) {
  std::vector<const Matrix*> matrices;
  matrices.reserve(jobs.size());
  for (const Job& job : jobs) matrices.push_back(&coefficients(job));
  return upload_coefficients(lane, matrices);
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

std::size_t input_bytes(const Device& device, const Product& product) {
  std::size_t bytes = 0;
  for (const PayloadRef& input : product.inputs) bytes += gathered_bytes(device, *input);
  return bytes;
}

}  // namespace

std::vector<Payloads> mix(Device& device, std::span<const MixJob> jobs, TensorCores tensor_cores) {
  std::vector<Payloads> results(jobs.size());
  const std::vector<Product> products = products_of(jobs);
  // The outputs are the caller's, however the batch is cut. Part of them counts all the same, so that a batch
  // whose inputs are on the GPU still comes in chunks, and the CPU prepares one while the GPU runs another.
  const auto job_bytes = [&](std::size_t i) {
    return input_bytes(device, products[i]) + products[i].outputs * products[i].words * kCodedWordBytes / 2 +
           jobs[i].weights.cells().size_bytes();
  };
  run_pipeline(device, jobs.size(), job_bytes, [&](StreamContext& lane, Chunk chunk) {
    return enqueue_products(lane, chunk.of(std::span(products)), upload_coefficients_of(lane, chunk.of(jobs)),
                            kCodedWordBytes, tensor_cores, chunk.of(std::span(results)));
  });
  return results;
}

std::vector<Payloads> decode(Device& device, std::span<const DecodeJob> jobs, TensorCores tensor_cores) {
  std::vector<Payloads> results(jobs.size());
  const std::vector<Product> products = products_of(jobs);
  const auto job_bytes = [&](std::size_t i) {
    return input_bytes(device, products[i]) + inversion_bytes(jobs[i]);
  };
  const auto enqueue = [&](StreamContext& lane, Chunk chunk) -> Finish {
    const Inverses inverses =
        enqueue_inversions(lane, chunk.of(jobs), upload_coefficients_of(lane, chunk.of(jobs)));
    Finish drop_too_wide = enqueue_products(lane, chunk.of(std::span(products)), {inverses.weights, 8},
                                            kSourceWordBytes, tensor_cores, chunk.of(std::span(results)));
    return [inverses, drop_too_wide = std::move(drop_too_wide)] {
      require(std::ranges::count(inverses.singular, true) == 0,
              "the packets of a decode job are independent");
      drop_too_wide();
    };
  };
  run_pipeline(device, jobs.size(), job_bytes, enqueue, Overlap::kDeep, kMaxChunkDecodings);
  return results;
}

}  // namespace freshet::gpu
