#include "gpu/device/stream_context.hpp"

#include <chrono>
#include <cstring>
#include <thread>

#include <cuda_runtime_api.h>

namespace freshet::gpu {

// The stream is idle already, unless an exception is passing; that one is the error to report.
StreamContext::~StreamContext() {
  cudaStreamSynchronize(stream());
  for (const std::span<std::byte> secret : secrets_) explicit_bzero(secret.data(), secret.size());
  device_.give_back(std::move(queue_));
}

void StreamContext::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes != 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "a copy");
}

// Waking from sleep takes about as long as a small batch does, so this watches for a moment first. Then an
// event made with cudaEventBlockingSync frees the core, where cudaStreamSynchronize would spin on. It is
// recorded only then, since it interrupts every process that uses the GPU.
void StreamContext::wait() {
  constexpr std::chrono::microseconds kWatchTime{200};
  const auto give_up = std::chrono::steady_clock::now() + kWatchTime;
  while (std::chrono::steady_clock::now() < give_up) {
    if (const cudaError_t status = cudaStreamQuery(stream()); status != cudaErrorNotReady) {
      check(status, "a batch");
      return;
    }
    std::this_thread::yield();
  }
  check(cudaEventRecord(queue_.idle.get(), stream()), "marking the end of a batch");
  check(cudaEventSynchronize(queue_.idle.get()), "a batch");
}

}  // namespace freshet::gpu
