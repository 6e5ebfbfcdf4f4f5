#include "tools/research/fhe/machine.hpp"

#include "gpu/backend_choice.hpp"
#include "gpu/device/stream_context.hpp"

namespace freshet::fhe {

#ifdef FRESHET_HAVE_CUDA
namespace {

class GpuMachine final : public Machine {
 public:
  explicit GpuMachine(std::shared_ptr<gpu::Device> device) : device_(std::move(device)), lane_(*device_) {}

  void* allocate_bytes(std::size_t count) override { return lane_.scratch<std::uint8_t>(count); }
  std::span<Word> allocate_pinned(std::size_t words) override { return lane_.mapped<Word>(words); }
  void copy(Word* to, const Word* from, std::size_t words) override {
    lane_.copy(to, from, words * sizeof(Word));
  }
  void launch(Grid grid, const Kernel& kernel) override { launch_on_gpu(lane_.stream(), grid, kernel); }
  void wait() override { watch_until_idle(lane_.stream()); }

 private:
  std::shared_ptr<gpu::Device> device_;
  gpu::StreamContext lane_;
};

}  // namespace
#endif

std::unique_ptr<Machine> choose_machine(const BackendOptions& options) {
  // Without CUDA there is no device, and this only refuses --backend gpu.
  const std::shared_ptr<gpu::Device> device = choose_device(options);
#ifdef FRESHET_HAVE_CUDA
  if (device) return std::make_unique<GpuMachine>(device);
#endif
  return nullptr;
}

}  // namespace freshet::fhe
