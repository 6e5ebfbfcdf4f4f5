// The host's share of the GPU's work: it touches 16 bytes of each chunk, and the copy engines move the rest.
#include "gpu/device/pipeline.hpp"
#include "tools/research/compress/engine.hpp"
#include "tools/research/compress/kernels.hpp"

namespace freshet::compress {
namespace {

class GpuEngine final : public Engine {
 public:
  explicit GpuEngine(std::shared_ptr<gpu::Device> device) : device_(std::move(device)) {}

  HostMemory allocate(std::size_t size) override {
    const auto buffer = std::make_shared<gpu::Buffer>(device_->take_staging_memory(size));
    return {{buffer->get(), size}, buffer};
  }

  [[nodiscard]] std::size_t window_bytes() const override { return 2 * batch_chunks() * kChunkBytes; }

  std::size_t encode(Ledger& ledger, ByteView plain, MutableBytes records) override {
    require(records.size() >= records_bound(plain.size()), "records have room");
    const std::uint64_t first_index = ledger.chunks();
    std::size_t written = 0;
    run_batches(plain.size(), [&](gpu::StreamContext& lane, gpu::Chunk batch) -> gpu::Finish {
      const EncodeTask task =
          queue_encoding(lane, ledger.codec(), part_of(plain, batch), first_index + batch.first);
      // Only now is it known where the records go, and how long they are.
      return [&, task] {
        const std::span<const Receipt> receipts(task.receipts, task.chunks);
        lane.copy(&records[written], task.records, receipts.back().end);
        written += receipts.back().end;
        for (const Receipt& receipt : receipts) ledger.add(receipt.checksum);
        lane.wait();
      };
    });
    return written;
  }

  std::size_t decode(RecordReader& reader, MutableBytes plain) override {
    std::size_t written = 0;
    run_batches(plain.size(), [&](gpu::StreamContext& lane, gpu::Chunk batch) -> gpu::Finish {
      std::vector<Record> records;
      const std::size_t start = written;
      while (records.size() < batch.count) {
        const std::optional<Record> record = reader.next(plain.size() - written);
        if (!record) break;
        records.push_back(*record);
        written += record->header.plain_bytes;
      }
      if (records.empty()) return {};
      const std::span<const Verdict> verdicts =
          queue_decoding(lane, reader.codec(), records, plain.subspan(start, written - start));
      return [verdicts, first_index = records.front().index] {
        for (std::size_t i = 0; i < verdicts.size(); ++i) expect_good(verdicts[i], first_index + i);
      };
    });
    return written;
  }

 private:
  // Each of a lane's three large buffers then fits one slab of the pool, which holds 48.
  [[nodiscard]] std::size_t batch_chunks() const { return (device_->chunk_bytes() - 1) / kSlotBytes; }

  // A warp takes milliseconds over a chunk, so it needs eight batches in flight to keep the bus busy.
  void run_batches(std::size_t plain_bytes,
                   const std::function<gpu::Finish(gpu::StreamContext&, gpu::Chunk)>& enqueue) {
    gpu::run_pipeline(
        *device_, ceil_div(plain_bytes, kChunkBytes), [](std::size_t) { return kSlotBytes; }, enqueue,
        gpu::Overlap::kDeep, batch_chunks());
  }

  static ByteView part_of(ByteView plain, gpu::Chunk batch) {
    const ByteView rest = plain.subspan(batch.first * kChunkBytes);
    return rest.first(std::min(rest.size(), batch.count * kChunkBytes));
  }

  static const std::uint8_t* copy_to_gpu(gpu::StreamContext& lane, ByteView bytes) {
    auto* on_gpu = lane.scratch<std::uint8_t>(bytes.size());
    lane.copy(on_gpu, bytes.data(), bytes.size());
    return on_gpu;
  }

  static EncodeTask queue_encoding(gpu::StreamContext& lane, Codec codec, ByteView plain,
                                   std::uint64_t first_index) {
    const std::size_t chunks = ceil_div(plain.size(), kChunkBytes);
    const EncodeTask task{.plain = copy_to_gpu(lane, plain),
                          .plain_bytes = static_cast<std::uint32_t>(plain.size()),
                          .chunks = static_cast<std::uint32_t>(chunks),
                          .first_index = static_cast<std::uint32_t>(first_index),
                          .slots = lane.scratch<std::uint8_t>(chunks * kSlotBytes),
                          .stored_bytes = lane.scratch<std::uint32_t>(chunks),
                          .records = lane.scratch<std::uint8_t>(chunks * kSlotBytes),
                          .receipts = lane.mapped<Receipt>(chunks).data()};
    launch_encode(lane.stream(), codec, task);
    return task;
  }

  static std::span<const Verdict> queue_decoding(gpu::StreamContext& lane, Codec codec,
                                                 std::span<const Record> records, MutableBytes plain) {
    const std::span<RecordPlace> places = lane.mapped<RecordPlace>(records.size());
    std::uint32_t offset = 0;
    for (std::size_t i = 0; i < records.size(); ++i) {
      places[i] = {offset, records[i].header.plain_bytes, records[i].header.stored_bytes};
      offset += record_bytes(places[i].stored_bytes);
    }
    const DecodeTask task{.records = copy_to_gpu(lane, {records.front().bytes.data(), offset}),
                          .places = places.data(),
                          .chunks = static_cast<std::uint32_t>(records.size()),
                          .plain = lane.scratch<std::uint8_t>(records.size() * kChunkBytes),
                          .verdicts = lane.mapped<Verdict>(records.size()).data()};
    launch_decode(lane.stream(), codec, task);
    lane.copy(plain.data(), task.plain, plain.size());
    return {task.verdicts, records.size()};
  }

  std::shared_ptr<gpu::Device> device_;
};

}  // namespace

std::unique_ptr<Engine> make_gpu_engine(std::shared_ptr<gpu::Device> device) {
  return std::make_unique<GpuEngine>(std::move(device));
}

}  // namespace freshet::compress
