#pragma once

#include "gpu/backend_choice.hpp"

namespace freshet::lab {

// What the workbench can run on.
struct Processors {
  // The GPU is opened once to see that it works, and then only while a job needs it. Throws as choose_gpu.
  static Processors find(BackendOptions options);

  [[nodiscard]] bool has_gpu() const { return !gpu_name.empty(); }

  // For "cpu", "gpu" or "both". Throws Error for any other name, and for a GPU that is not there.
  [[nodiscard]] std::vector<BackendOptions> choose(std::string_view name) const;

  BackendOptions gpu;
  std::string gpu_name;  // Empty without one.
};

inline std::string backend_name(const BackendOptions& backend) {
  return backend.kind == BackendKind::kGpu ? "gpu" : "cpu";
}

}  // namespace freshet::lab
