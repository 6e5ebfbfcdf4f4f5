// What a GPU backend offers beyond Backend. This header is the same with or without CUDA.
#pragma once

#include "gpu/backend_choice.hpp"
#include "gpu/errors.hpp"

namespace freshet::gpu {

class GpuBackend : public ExtendedBackend {
 public:
  [[nodiscard]] virtual std::string gpu_name() const = 0;

  // Copies that live on the GPU, for payloads that are read many times.
  virtual Payloads upload(std::span<const PayloadRef> payloads) = 0;

  // One transfer by the copy engine into scratch memory: the ceiling for work that starts on the host.
  virtual void copy_to_gpu(ByteView bytes) = 0;
};

// These throw NoGpu or GpuFault.
bool is_shareable(const BackendOptions& options);  // As in Driver.
std::shared_ptr<Device> open_device(const BackendOptions& options);
std::unique_ptr<GpuBackend> open_gpu(const BackendOptions& options);

}  // namespace freshet::gpu
