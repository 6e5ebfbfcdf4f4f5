#include "tools/lab/serve/processors.hpp"

#include "gpu/gpu_backend.hpp"
#include "tools/lab/sim/value_text.hpp"

namespace freshet::lab {

Processors Processors::find(BackendOptions options) {
  const std::unique_ptr<gpu::GpuBackend> found = choose_gpu(options);
  options.kind = BackendKind::kGpu;
  return {options, found ? found->gpu_name() : ""};
}

std::vector<BackendOptions> Processors::choose(std::string_view name) const {
  const BackendOptions cpu{.kind = BackendKind::kCpu};
  if (name == "cpu") return {cpu};
  if (name != "gpu" && name != "both") refuse_value(name, "cpu, gpu or both");
  if (!has_gpu()) throw Error("the workbench has no GPU; choose the CPU");
  return name == "gpu" ? std::vector{gpu} : std::vector{cpu, gpu};
}

}  // namespace freshet::lab
