#include "gpu/digest/sha256.hpp"

#include "core/backend/cpu_backend.hpp"

namespace freshet::gpu {

std::vector<Digest> sha256_many(Device&, std::span<const PayloadRef> jobs) {
  return CpuBackend().sha256(jobs);
}

}  // namespace freshet::gpu
