// What a GPU backend offers beyond Backend. This header is the same with or without CUDA.
#pragma once

#include "gpu/backend_choice.hpp"
#include "gpu/errors.hpp"

namespace freshet::gpu {

class CardBackend : public Backend {
 public:
  [[nodiscard]] virtual std::string card_name() const = 0;

  // Copies that live on the card, for payloads that are read many times.
  virtual Payloads upload(std::span<const PayloadRef> payloads) = 0;

  // One transfer by the copy engine into scratch memory: the ceiling for work that starts on the host.
  virtual void copy_to_card(ByteView bytes) = 0;
};

// These throw NoGpu or GpuFault.
bool is_shareable(const BackendOptions& options);  // As in Driver.
std::shared_ptr<Device> open_device(const BackendOptions& options);
std::unique_ptr<CardBackend> open_card(const BackendOptions& options);

}  // namespace freshet::gpu
