#include "tools/lab/fhe/machine.hpp"

#include "gpu/backend_choice.hpp"
#include "gpu/device/lane.hpp"

namespace freshet::fhe {

#ifdef FRESHET_HAVE_CUDA
namespace {

class CardMachine final : public Machine {
 public:
  explicit CardMachine(std::shared_ptr<gpu::Device> device) : device_(std::move(device)), lane_(*device_) {}

  void* allocate_bytes(std::size_t count) override { return lane_.scratch<std::uint8_t>(count); }
  std::span<Word> allocate_pinned(std::size_t words) override { return lane_.mapped<Word>(words); }
  void copy(Word* to, const Word* from, std::size_t words) override {
    lane_.copy(to, from, words * sizeof(Word));
  }
  void launch(Grid grid, const Kernel& kernel) override { launch_on_card(lane_.stream(), grid, kernel); }
  void wait() override { watch_until_idle(lane_.stream()); }

 private:
  std::shared_ptr<gpu::Device> device_;
  gpu::Lane lane_;
};

}  // namespace
#endif

std::unique_ptr<Machine> choose_machine(const BackendOptions& options) {
  // Without CUDA there is no device, and this only refuses --backend gpu.
  const std::shared_ptr<gpu::Device> device = choose_device(options);
#ifdef FRESHET_HAVE_CUDA
  if (device) return std::make_unique<CardMachine>(device);
#endif
  return nullptr;
}

}  // namespace freshet::fhe
