#include "gpu/coding/coding.hpp"

#include "core/field/weighted_sum.hpp"
#include "gpu/coding/combine_kernel.hpp"
#include "gpu/device/payloads.hpp"
#include "gpu/device/pipeline.hpp"

namespace freshet::gpu {
namespace {

bool has_one_limb_weights(const MixJob& job) {
  std::uint64_t above = 0;
  for (const Scalar& weight : job.weights.cells()) {
    above |= weight.limb[0] >> 32 | weight.limb[1] | weight.limb[2] | weight.limb[3];
  }
  return above == 0;
}

// The inputs of the jobs that have outputs, end to end.
Payloads checked_inputs(std::span<const MixJob> jobs) {
  Payloads inputs;
  for (const MixJob& job : jobs) {
    if (job.weights.rows() == 0) continue;
    require(job.words > 0 && job.weights.columns() == job.inputs.size(), "one weight for each input");
    for (const PayloadRef& input : job.inputs) word_bytes(input->size(), job.words);
    inputs.insert(inputs.end(), job.inputs.begin(), job.inputs.end());
  }
  return inputs;
}

template <int WeightLimbs>
const Limbs<WeightLimbs>* upload_weights(Lane& lane, std::span<const MixJob> jobs) {
  std::size_t count = 0;
  for (const MixJob& job : jobs) count += job.weights.cells().size();
  return lane.upload<Limbs<WeightLimbs>>(count, [&](std::span<Limbs<WeightLimbs>> staged) {
    auto next = staged.begin();
    for (const MixJob& job : jobs) {
      for (const Scalar& weight : job.weights.cells()) *next++ = low_limbs<WeightLimbs>(weight);
    }
  });
}

// An output that does not fit `output_stride` ends up null.
template <int WeightLimbs>
Finish enqueue_products(Lane& lane, std::span<const MixJob> jobs, std::size_t output_stride,
                        std::span<Payloads> results) {
  CombineExtent extent{};
  std::size_t outputs = 0;
  for (const MixJob& job : jobs) {
    outputs += job.weights.rows();
    extent.most_outputs = std::max(extent.most_outputs, job.weights.rows());
    extent.most_words = std::max(extent.most_words, job.words);
  }
  if (outputs == 0) return {};

  const CardSpan* inputs = locate(lane, checked_inputs(jobs), Reads::kOften);
  const Limbs<WeightLimbs>* weights = upload_weights<WeightLimbs>(lane, jobs);
  const std::span<bool> cut_short = lane.mapped<bool>(outputs);
  std::ranges::fill(cut_short, false);

  std::vector<CombineTask<WeightLimbs>> tasks;
  bool* flags = cut_short.data();
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const MixJob& job = jobs[i];
    const std::size_t rows = job.weights.rows();
    if (rows == 0) continue;
    CardDrafts drafts = allocate_card_payloads(lane, rows, job.words * output_stride);
    tasks.push_back({.inputs = inputs,
                     .weights = weights,
                     .outputs = drafts.first,
                     .cut_short = flags,
                     .output_pitch = drafts.pitch,
                     .input_count = static_cast<unsigned>(job.inputs.size()),
                     .output_count = static_cast<unsigned>(rows),
                     .words = static_cast<unsigned>(job.words),
                     .output_stride = static_cast<unsigned>(output_stride)});
    results[i] = std::move(drafts.payloads);
    inputs += job.inputs.size();
    weights += job.weights.cells().size();
    flags += rows;
  }
  extent.tasks = tasks.size();
  launch_combine(lane.stream(), lane.upload(tasks), extent);

  return [results, cut_short] {
    auto flag = cut_short.begin();
    for (Payloads& result : results) {
      for (PayloadRef& output : result) {
        if (*flag++) output.reset();
      }
    }
  };
}

Finish enqueue_combine(Lane& lane, std::span<const MixJob> jobs, std::size_t output_stride,
                       std::span<Payloads> results) {
  return std::ranges::all_of(jobs, has_one_limb_weights)
             ? enqueue_products<1>(lane, jobs, output_stride, results)
             : enqueue_products<8>(lane, jobs, output_stride, results);
}

MixJob solve(const DecodeJob& job) {
  const std::optional<Matrix> inverse = invert(job.vectors);
  require(inverse.has_value(), "the packets of a decode job are independent");
  MixJob product{job.words, job.packets, {}};
  for (const std::size_t block : job.wanted) product.weights.append_row(inverse->row(block));
  return product;
}

// Gathered inputs and weights. The outputs are the caller's, however the batch is cut.
std::size_t scratch_bytes(std::size_t words, const Matrix& weights) {
  return weights.columns() * padded_size(words * kCodedWordBytes) + weights.cells().size_bytes();
}

}  // namespace

std::vector<Payloads> mix(Device& device, std::span<const MixJob> jobs) {
  std::vector<Payloads> results(jobs.size());
  const auto job_bytes = [&](std::size_t i) { return scratch_bytes(jobs[i].words, jobs[i].weights); };
  run_pipeline(device, jobs.size(), job_bytes, [&](Lane& lane, Chunk chunk) {
    return enqueue_combine(lane, chunk.of(jobs), kCodedWordBytes, chunk.of(std::span(results)));
  });
  return results;
}

std::vector<Payloads> decode(Device& device, std::span<const DecodeJob> jobs) {
  std::vector<Payloads> results(jobs.size());
  const auto job_bytes = [&](std::size_t i) { return scratch_bytes(jobs[i].words, jobs[i].vectors); };
  run_pipeline(device, jobs.size(), job_bytes, [&](Lane& lane, Chunk chunk) {
    std::vector<MixJob> products;
    for (const DecodeJob& job : chunk.of(jobs)) products.push_back(solve(job));
    return enqueue_combine(lane, products, kSourceWordBytes, chunk.of(std::span(results)));
  });
  return results;
}

}  // namespace freshet::gpu
