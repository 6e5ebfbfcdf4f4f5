#include "gpu/device/lane.hpp"

#include <cuda_runtime_api.h>

namespace freshet::gpu {

// The stream is idle already, unless an exception is passing; that one is the error to report.
Lane::~Lane() {
  cudaStreamSynchronize(stream());
  device_.give_back(std::move(queue_));
}

void Lane::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes != 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "a copy");
}

// cudaStreamSynchronize would spin; an event made with cudaEventBlockingSync frees the core.
void Lane::wait() {
  check(cudaEventRecord(queue_.idle.get(), stream()), "marking the end of a batch");
  check(cudaEventSynchronize(queue_.idle.get()), "a batch");
}

}  // namespace freshet::gpu
