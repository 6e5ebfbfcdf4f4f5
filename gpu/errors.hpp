#pragma once

#include "core/util/error.hpp"

namespace freshet::gpu {

// The build has no CUDA, or the machine no driver or no GPU.
class NoGpu : public Error {
 public:
  using Error::Error;
};

// A GPU that is there but full, too old or failing.
class GpuFault : public Error {
 public:
  using Error::Error;
};

}  // namespace freshet::gpu
