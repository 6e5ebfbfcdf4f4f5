#include "core/group/ristretto.hpp"
#include "gpu/hash/key_table.hpp"
#include "gpu/hash/ristretto_kernels.hpp"

namespace freshet::gpu {
namespace {

// Joining a hash's windows is 2,500 products in a row. That takes the GPU 0.6 ms, for one hash or a whole
// chunk; a core is over ten times as quick for one.
constexpr std::size_t kMaxHashesJoinedOnCpu = 12;
constexpr std::size_t kShortestSlice = 4;

Fe51 to_host_field(const Fe32& value) {
  const Limbs<8> limbs = value.canonical().limbs;
  return Fe51::from_words(limbs.pair(0), limbs.pair(1), limbs.pair(2), limbs.pair(3));
}

ristretto::Encoding join_on_cpu(std::span<const GpuPoint> window_sums, Windows windows) {
  std::vector<ristretto::Point> sums;
  sums.reserve(window_sums.size());
  for (const auto& [x, y, z, t] : window_sums) {
    sums.push_back({to_host_field(x), to_host_field(y), to_host_field(z), to_host_field(t)});
  }
  return ristretto::encode(join_windows(sums.data(), windows));
}

const Fe32* upload_encodings(StreamContext& lane, ByteView encodings) {
  return reinterpret_cast<const Fe32*>(lane.upload(encodings));
}

std::size_t table_bytes(std::size_t words, unsigned window_bits) {
  return words * Windows{window_bits}.table_entries() * sizeof(TableEntry);
}

class RistrettoTable final : public KeyTable {
 public:
  RistrettoTable(Device& device, const HashKey& key, unsigned window_bits)
      : memory_(device.take_gpu_memory(table_bytes(key.words(), window_bits))),
        table_{
            reinterpret_cast<TableEntry*>(memory_.get()), static_cast<unsigned>(key.words()), {window_bits}},
        resident_threads_(device.gpu().multiprocessors * kPointThreadsPerMultiprocessor),
        slicer_(device, kPointThreadsPerMultiprocessor, sizeof(GpuPoint), kShortestSlice) {
    StreamContext lane(device);
    launch_build_table(lane.stream(), upload_encodings(lane, key.generators()), table_);
    lane.wait();
  }

  [[nodiscard]] std::size_t row_bytes() const override { return table_.windows.count() * sizeof(GpuPoint); }

  Finish enqueue_hashes(StreamContext& lane, const DeviceSpan* payloads, std::size_t count,
                        MutableBytes hashes) const override {
    const std::size_t columns = count * table_.windows.count();
    const Slices slices = slicer_.cut(table_.words, columns);
    auto* partials = lane.scratch<GpuPoint>(slices.count * columns);
    launch_sum_slices(lane.stream(),
                      {table_, payloads, static_cast<unsigned>(count), slices.words, partials});
    return enqueue_results(lane, partials, slices.count, static_cast<unsigned>(count), hashes);
  }

  Finish enqueue_multi_exp(StreamContext& lane, ByteView bases, std::span<const Scalar> exponents,
                           MutableBytes product) const override {
    const auto rows = static_cast<unsigned>(exponents.size());
    auto* partials = lane.scratch<GpuPoint>(exponents.size() * table_.windows.count());
    bool& invalid = lane.mapped<bool>(1).front();
    invalid = false;
    launch_base_terms(lane.stream(),
                      {.bases = upload_encodings(lane, bases),
                       .exponents = reinterpret_cast<const std::uint32_t*>(lane.upload(exponents)),
                       .count = rows,
                       .windows = table_.windows,
                       .partials = partials,
                       .invalid = &invalid});
    return [&invalid, write = enqueue_results(lane, partials, rows, 1, product)] {
      validate(!invalid, "not an element of ristretto255");
      write();
    };
  }

 private:
  // From partial sums to `count` encodings.
  Finish enqueue_results(StreamContext& lane, const GpuPoint* partials, unsigned rows, unsigned count,
                         MutableBytes results) const {
    const Windows windows = table_.windows;
    const unsigned columns = count * windows.count();
    if (count <= kMaxHashesJoinedOnCpu) {
      const std::span<GpuPoint> sums = lane.mapped<GpuPoint>(columns);
      launch_sum_columns(lane.stream(), {partials, rows, columns, sums.data()}, resident_threads_);
      return [=] {
        for (std::size_t i = 0; i < count; ++i) {
          const auto joined = join_on_cpu(sums.subspan(i * windows.count(), windows.count()), windows);
          std::ranges::copy(joined, &results[i * joined.size()]);
        }
      };
    }
    auto* sums = lane.scratch<GpuPoint>(columns);
    launch_sum_columns(lane.stream(), {partials, rows, columns, sums}, resident_threads_);
    const std::span<Fe32> encodings = lane.mapped<Fe32>(count);
    launch_encode_hashes(lane.stream(), sums, windows, count, encodings.data());
    return [=] { std::memcpy(results.data(), encodings.data(), results.size()); };
  }

  Buffer memory_;
  GeneratorTable table_;
  std::size_t resident_threads_;
  Slicer slicer_;
};

std::shared_ptr<const KeyTable> build_table(Device& device, const HashKey& key, unsigned window_bits) {
  return std::make_shared<RistrettoTable>(device, key, window_bits);
}

}  // namespace

const TableRecipe kRistrettoRecipe{GroupId::kRistretto255, table_bytes, build_table};

}  // namespace freshet::gpu
