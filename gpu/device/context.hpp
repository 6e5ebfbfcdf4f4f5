#pragma once

namespace freshet::gpu {

// Keeps this process's CUDA context on one GPU. Destroying the last one destroys the context, which returns
// all that the driver took on that GPU. So whatever owns a CUDA resource must hold one.
class Context {
 public:
  // Also selects the GPU for the calling thread. Throws GpuFault.
  explicit Context(int ordinal);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // Makes this GPU the calling thread's, which would otherwise open a context on GPU 0. False on failure.
  bool select() const noexcept;

 private:
  int ordinal_;
};

}  // namespace freshet::gpu
