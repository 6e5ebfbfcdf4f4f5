#include "tools/research/ciphers/gpu_engine.hpp"

#include "gpu/device/payloads.hpp"
#include "gpu/device/pipeline.hpp"
#include "tools/research/ciphers/block_kernel.hpp"

namespace freshet::crypt {
namespace {

// The first piece's upload and the last one's download overlap with nothing, so pieces are small.
constexpr std::size_t kMaxPieceBytes = std::size_t{4} << 20;
constexpr std::size_t kPiecesPerBatch = 4;

// Pieces rotate through the lanes: while one is computed, later ones go to the GPU and earlier ones return.
template <class BlockCipher>
class GpuEngine final : public Engine {
 public:
  GpuEngine(const Cipher& cipher, std::shared_ptr<gpu::Device> device)
      : mode_(cipher),
        device_(std::move(device)),
        piece_bytes_(std::min(kMaxPieceBytes, device_->chunk_bytes())) {}

  [[nodiscard]] std::size_t batch_bytes() const override { return kPiecesPerBatch * piece_bytes_; }
  PayloadDraft allocate(std::size_t size) override { return gpu::allocate_pinned_payload(*device_, size); }

  void transform(ByteView input, MutableBytes output) override {
    require(input.size() == output.size(), "a cipher keeps the length");
    const auto enqueue = [&](gpu::StreamContext& lane, gpu::Chunk piece) {
      const std::size_t start = piece.first * piece_bytes_;
      enqueue_piece(lane, input.subspan(start, std::min(piece_bytes_, input.size() - start)), &output[start]);
      return gpu::Finish();
    };
    gpu::run_pipeline(
        *device_, ceil_div(input.size(), piece_bytes_), [&](std::size_t) { return 2 * piece_bytes_; },
        enqueue, gpu::Overlap::kDeep, 1);
  }

 private:
  using Block = typename BlockCipher::Block;

  void enqueue_piece(gpu::StreamContext& lane, ByteView input, std::uint8_t* output) {
    const auto blocks = static_cast<unsigned>(ceil_div(input.size(), sizeof(Block)));
    auto* const before = lane.scratch<Block>(blocks);
    auto* const after = lane.scratch<Block>(blocks);
    lane.copy(before, input.data(), input.size());
    launch_blocks<BlockCipher>(lane.stream(), {mode_, before, after, blocks});
    mode_.move_past(input);  // Before the download, which may overwrite the input.
    lane.copy(output, after, input.size());
  }

  ParallelMode<BlockCipher> mode_;
  std::shared_ptr<gpu::Device> device_;
  std::size_t piece_bytes_;
};

}  // namespace

std::unique_ptr<Engine> make_gpu_engine(const Cipher& cipher, const std::shared_ptr<gpu::Device>& device) {
  if (cipher.kind.algorithm == Algorithm::kAes) return std::make_unique<GpuEngine<Aes>>(cipher, device);
  return std::make_unique<GpuEngine<Des>>(cipher, device);
}

}  // namespace freshet::crypt
