#include "gpu/coding/coding.hpp"

#include <latch>

#include "core/coding/words.hpp"
#include "core/util/worker_pool.hpp"
#include "gpu/coding/inversion.hpp"
#include "gpu/device/payloads.hpp"

namespace freshet::gpu {
namespace {

// One core reads coefficients at about 10 GB/s, which at n = 128 is slower than the card uses them. So a
// batch that has many, far more than the daemon's, is cut into slices for several threads.
constexpr unsigned kMostSlices = 4;
constexpr std::size_t kLeastSliceBytes = std::size_t{4}
                                         << 20;  // Below this, waking a thread costs what it saves.

const Matrix& coefficients(const MixJob& job) { return job.weights; }
const Matrix& coefficients(const DecodeJob& job) { return job.vectors; }

template <class Job>
CardCoefficients upload_coefficients_of(Lane& lane, std::span<const Job> jobs) {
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

// The outputs are the caller's, however the batch is cut. Part of them counts all the same, so that a batch
// whose inputs are on the card still comes in chunks, and the CPU prepares one while the card runs another.
std::size_t chunk_share(const Device& device, const Product& product) {
  std::size_t bytes = product.outputs * product.words * kCodedWordBytes / 2;
  for (const PayloadRef& input : product.inputs) bytes += gathered_bytes(device, *input);
  return bytes;
}

void run_jobs(Device& device, std::span<const MixJob> jobs, TensorCores tensor_cores,
              std::span<Payloads> results) {
  const std::vector<Product> products = products_of(jobs);
  const auto job_bytes = [&](std::size_t i) {
    return chunk_share(device, products[i]) + jobs[i].weights.cells().size_bytes();
  };
  run_pipeline(device, jobs.size(), job_bytes, [&](Lane& lane, Chunk chunk) {
    return enqueue_products(lane, chunk.of(std::span(products)), upload_coefficients_of(lane, chunk.of(jobs)),
                            kCodedWordBytes, tensor_cores, chunk.of(results));
  });
}

void run_jobs(Device& device, std::span<const DecodeJob> jobs, TensorCores tensor_cores,
              std::span<Payloads> results) {
  const std::vector<Product> products = products_of(jobs);
  const auto job_bytes = [&](std::size_t i) {
    return chunk_share(device, products[i]) + inversion_bytes(jobs[i]);
  };
  run_pipeline(device, jobs.size(), job_bytes, [&](Lane& lane, Chunk chunk) -> Finish {
    const Inverses inverses =
        enqueue_inversions(lane, chunk.of(jobs), upload_coefficients_of(lane, chunk.of(jobs)));
    Finish drop_too_wide = enqueue_products(lane, chunk.of(std::span(products)), {inverses.weights, 8},
                                            kSourceWordBytes, tensor_cores, chunk.of(results));
    return [inverses, drop_too_wide = std::move(drop_too_wide)] {
      require(std::ranges::count(inverses.singular, true) == 0,
              "the packets of a decode job are independent");
      drop_too_wide();
    };
  });
}

// Its threads start with the first large batch.
WorkerPool& slice_workers() {
  static WorkerPool workers(kMostSlices - 1);
  return workers;
}

template <class Job>
std::vector<Payloads> run_in_slices(Device& device, std::span<const Job> jobs, TensorCores tensor_cores) {
  std::size_t bytes = 0;
  for (const Job& job : jobs) bytes += coefficients(job).cells().size_bytes();
  const std::size_t slices =
      std::clamp<std::size_t>(std::min(bytes / kLeastSliceBytes, jobs.size()), 1, kMostSlices);

  std::vector<Payloads> results(jobs.size());
  std::vector<std::exception_ptr> failures(slices);
  std::latch unfinished(static_cast<std::ptrdiff_t>(slices));
  const auto run_slice = [&](std::size_t i) {
    const std::size_t first = jobs.size() * i / slices;
    const Chunk slice{first, jobs.size() * (i + 1) / slices - first};
    try {
      run_jobs(device, slice.of(jobs), tensor_cores, slice.of(std::span(results)));
    } catch (...) {
      failures[i] = std::current_exception();
    }
    unfinished.count_down();
  };
  for (std::size_t i = 1; i < slices; ++i) slice_workers().post([&run_slice, i] { run_slice(i); });
  run_slice(0);
  unfinished.wait();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  return results;
}

}  // namespace

std::vector<Payloads> mix(Device& device, std::span<const MixJob> jobs, TensorCores tensor_cores) {
  return run_in_slices(device, jobs, tensor_cores);
}

std::vector<Payloads> decode(Device& device, std::span<const DecodeJob> jobs, TensorCores tensor_cores) {
  return run_in_slices(device, jobs, tensor_cores);
}

}  // namespace freshet::gpu
