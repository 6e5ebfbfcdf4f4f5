#include "gpu/coding/products.hpp"

#include "core/coding/words.hpp"
#include "gpu/coding/combine_kernel.hpp"
#include "gpu/coding/limb_tensor_kernel.hpp"
#include "gpu/coding/tensor_kernels.hpp"
#include "gpu/device/payloads.hpp"

namespace freshet::gpu {
namespace {

// The inputs of the products that have outputs, end to end.
const DeviceSpan* locate_inputs(StreamContext& lane, std::span<const Product> products) {
  Payloads inputs;
  inputs.reserve(products.size() * products.front().inputs.size());
  for (const Product& product : products) {
    if (product.outputs == 0) continue;
    require(product.words > 0, "a payload has words");
    for (const PayloadRef& input : product.inputs) {
      word_bytes(input->size(), product.words);
      inputs.emplace_back(PayloadRef(), input.get());  // Borrowed, which spares two atomic operations.
    }
  }
  return locate(lane, inputs, Reads::kOften);
}

ProductTask some_outputs(ProductTask task, std::size_t first, std::size_t most) {
  task.weights += first * task.input_count * 8;
  task.outputs += first * task.output_pitch;
  task.cut_short += first;
  task.output_count = static_cast<unsigned>(std::min(most, task.output_count - first));
  return task;
}

// An expanded weight takes 1 KiB. So the tasks run in passes that share one buffer, and a task that is too
// large for it is cut into groups of outputs.
void enqueue_expanded(StreamContext& lane, std::span<const ProductTask> tasks, const ProductExtent& extent) {
  std::size_t total_bytes = 0;
  for (const ProductTask& task : tasks) total_bytes += expanded_bytes(task.output_count, task.input_count);
  const std::size_t capacity =
      std::max(std::min(total_bytes, lane.device().chunk_bytes()), expanded_bytes(1, extent.most_inputs));
  auto* buffer = lane.scratch<std::uint8_t>(capacity);

  std::vector<TensorTask> pieces;
  std::vector<ProductExtent> passes(1);
  std::size_t used = 0;
  for (const ProductTask& task : tasks) {
    const std::size_t most_outputs = capacity / expanded_bytes(1, task.input_count) * kTensorGroupOutputs;
    for (std::size_t first = 0; first < task.output_count; first += most_outputs) {
      const ProductTask piece = some_outputs(task, first, most_outputs);
      const std::size_t bytes = expanded_bytes(piece.output_count, piece.input_count);
      if (used + bytes > capacity) {
        passes.emplace_back();
        used = 0;
      }
      pieces.push_back({piece, buffer + used});
      passes.back().include(piece);
      used += bytes;
    }
  }

  const TensorTask* next = lane.upload(pieces);
  for (const ProductExtent& pass : passes) {
    launch_tensor_product(lane.stream(), lane.device().gpu(), next, pass);
    next += pass.tasks;
  }
}

void enqueue_tasks(StreamContext& lane, std::span<const ProductTask> tasks, std::size_t weight_limbs,
                   TensorCores tensor_cores) {
  ProductExtent extent;
  for (const ProductTask& task : tasks) extent.include(task);
  const GpuFacts& gpu = lane.device().gpu();
  const std::size_t most_inputs = weight_limbs == 1 ? kMaxLimbTensorInputs : kMaxTensorInputs;
  const bool on_tensor_cores =
      tensor_cores == TensorCores::kUse && extent.most_inputs <= most_inputs && gpu.has_tensor_kernels();
  if (on_tensor_cores && weight_limbs == 1) {
    launch_limb_tensor_product(lane.stream(), gpu, lane.upload(tasks), extent);
  } else if (on_tensor_cores) {
    enqueue_expanded(lane, tasks, extent);
  } else {
    (weight_limbs == 1 ? launch_combine<1> : launch_combine<8>)(lane.stream(), lane.upload(tasks), extent);
  }
}

}  // namespace

Finish enqueue_products(StreamContext& lane, std::span<const Product> products, GpuCoefficients weights,
                        std::size_t output_stride, TensorCores tensor_cores, std::span<Payloads> results) {
  std::size_t outputs = 0;
  for (const Product& product : products) outputs += product.outputs;
  if (outputs == 0) return [] {};

  const DeviceSpan* inputs = locate_inputs(lane, products);
  const std::span<bool> cut_short = lane.mapped<bool>(outputs);
  std::ranges::fill(cut_short, false);

  std::vector<ProductTask> tasks;
  bool* flags = cut_short.data();
  for (std::size_t i = 0; i < products.size(); ++i) {
    const Product& product = products[i];
    if (product.outputs == 0) continue;
    DeviceBuffers drafts = allocate_gpu_payloads(lane, product.outputs, product.words * output_stride);
    tasks.push_back({.inputs = inputs,
                     .weights = weights.limbs,
                     .outputs = drafts.first,
                     .cut_short = flags,
                     .output_pitch = drafts.pitch,
                     .input_count = static_cast<unsigned>(product.inputs.size()),
                     .output_count = static_cast<unsigned>(product.outputs),
                     .words = static_cast<unsigned>(product.words),
                     .output_stride = static_cast<unsigned>(output_stride)});
    results[i] = std::move(drafts.payloads);
    inputs += product.inputs.size();
    weights.limbs += product.outputs * product.inputs.size() * weights.limbs_each;
    flags += product.outputs;
  }
  enqueue_tasks(lane, tasks, weights.limbs_each, tensor_cores);

  return [results, cut_short] {
    auto flag = cut_short.begin();
    for (Payloads& result : results) {
      for (PayloadRef& output : result) {
        if (*flag++) output.reset();
      }
    }
  };
}

}  // namespace freshet::gpu
