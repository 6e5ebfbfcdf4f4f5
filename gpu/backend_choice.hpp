// Picks the backend. This header is the same with or without CUDA.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/backend/backend.hpp"

namespace freshet {

enum class BackendKind { kAuto, kCpu, kGpu };

struct BackendOptions {
  BackendKind kind = BackendKind::kAuto;
  int device = 0;
  // Caps tables and buffers on the card, and pinned host memory. Both grow on demand.
  std::size_t memory_bytes = 2'000'000'000;
  // Hears why kAuto passed over a GPU that is present. May be empty.
  std::function<void(const std::string&)> warn;
};

// kAuto takes the GPU if there is one, and otherwise the CPU, silently. kGpu without one throws Error.
std::unique_ptr<Backend> make_backend(const BackendOptions& options);

}  // namespace freshet
