#include "gpu/device/context.hpp"

#include <map>
#include <mutex>

#include <cuda_runtime_api.h>

#include "gpu/device/stream.hpp"

namespace freshet::gpu {
namespace {

// The runtime has one context on each GPU for the whole process, and does not count its users.
struct ContextUsers {
  std::mutex mutex;
  std::map<int, int> by_ordinal;
};

ContextUsers& context_users() {
  static ContextUsers users;
  return users;
}

}  // namespace

Context::Context(int ordinal) : ordinal_(ordinal) {
  ContextUsers& users = context_users();
  const std::scoped_lock lock(users.mutex);
  int& count = users.by_ordinal[ordinal];
  check(cudaSetDevice(ordinal), "creating a context");
  ++count;
}

Context::~Context() {
  ContextUsers& users = context_users();
  const std::scoped_lock lock(users.mutex);
  if (--users.by_ordinal[ordinal_] > 0) return;
  select();
  cudaDeviceReset();  // Of this process's context only.
  cudaGetLastError();
}

bool Context::select() const noexcept { return cudaSetDevice(ordinal_) == cudaSuccess; }

}  // namespace freshet::gpu
