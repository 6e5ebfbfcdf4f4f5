#pragma once

#include "core/backend/backend.hpp"
#include "gpu/errors.hpp"

namespace freshet::gpu {

// How `auto` reaches one GPU. Tests put a fake here. Both calls throw NoGpu or GpuFault.
class Driver {
 public:
  virtual ~Driver() = default;

  // False in the exclusive and prohibited compute modes. Creates no context.
  virtual bool is_shareable() = 0;

  // Destroying the result releases the GPU, though payloads from its allocate() may live on.
  virtual std::unique_ptr<Backend> open() = 0;
};

// A context on an exclusive GPU would lock out the job that it is kept for.
inline void require_shareable(Driver& driver) {
  if (!driver.is_shareable()) {
    throw GpuFault(
        "the GPU is in an exclusive or prohibited compute mode; take it with --backend gpu, choose another "
        "with --gpu, or use --backend cpu");
  }
}

}  // namespace freshet::gpu
