#include "core/group/modp.hpp"
#include "gpu/hash/key_table.hpp"
#include "gpu/hash/modp_kernels.hpp"

namespace freshet::gpu {
namespace {

// Joining a hash's windows is 260 products in a row, for one hash or a whole chunk. A core does them over
// twenty times as fast as a thread of the GPU.
constexpr std::size_t kMaxResiduesJoinedOnCpu = 20;
constexpr std::size_t kShortestModpSlice = 3;

template <int N>
std::size_t table_bytes(std::size_t words, unsigned window_bits) {
  return words * modp::Windows{window_bits}.table_entries() * sizeof(modp::Stored<N>);
}

template <int N>
class ModpTable final : public KeyTable {
  using Kernels = modp::Kernels<N>;
  using Stored = modp::Stored<N>;

 public:
  ModpTable(Device& device, const HashKey& key, unsigned window_bits)
      : group_(dynamic_cast<const ModpGroup&>(key.group())),
        memory_(device.take_gpu_memory(table_bytes<N>(key.words(), window_bits))),
        table_{modp::Arithmetic<N>(load_le<Limbs<N>>(group_.modulus().data())),
               reinterpret_cast<Stored*>(memory_.get()),
               static_cast<unsigned>(key.words()),
               {window_bits}},
        slicer_(device, Kernels::kThreadsPerMultiprocessor, sizeof(Stored), kShortestModpSlice) {
    StreamContext lane(device);
    Kernels::build_table(lane.stream(), upload_residues(lane, key.generators()), table_);
    lane.wait();
  }

  [[nodiscard]] std::size_t row_bytes() const override { return table_.windows.count() * sizeof(Stored); }

  Finish enqueue_hashes(StreamContext& lane, const DeviceSpan* payloads, std::size_t count,
                        MutableBytes hashes) const override {
    const std::size_t columns = count * table_.windows.count();
    const Slices slices = slicer_.cut(table_.words, columns);
    auto* partials = lane.scratch<Stored>(slices.count * columns);
    Kernels::multiply_slices(lane.stream(),
                             {table_, payloads, static_cast<unsigned>(count), slices.words, partials});
    return enqueue_results(lane, partials, slices.count, static_cast<unsigned>(count), hashes);
  }

  Finish enqueue_multi_exp(StreamContext& lane, ByteView bases, std::span<const Scalar> exponents,
                           MutableBytes product) const override {
    group_.validate_residues(bases);
    const auto rows = static_cast<unsigned>(exponents.size());
    auto* partials = lane.scratch<Stored>(exponents.size() * table_.windows.count());
    Kernels::raise_bases(lane.stream(),
                         {.arithmetic = table_.arithmetic,
                          .plain_bases = upload_residues(lane, bases),
                          .exponents = reinterpret_cast<const std::uint32_t*>(lane.upload(exponents)),
                          .count = rows,
                          .windows = table_.windows,
                          .partials = partials});
    return enqueue_results(lane, partials, rows, 1, product);
  }

 private:
  static const Stored* upload_residues(StreamContext& lane, ByteView residues) {
    return reinterpret_cast<const Stored*>(lane.upload(residues));
  }

  // From partial products to `count` elements.
  Finish enqueue_results(StreamContext& lane, Stored* partials, unsigned rows, unsigned count,
                         MutableBytes results) const {
    const modp::Windows windows = table_.windows;
    Kernels::multiply_columns(lane.stream(), {table_.arithmetic, partials, rows, count * windows.count()});
    const auto enqueue_join = [&](unsigned run, unsigned runs) {
      const std::span<Stored> plain = lane.mapped<Stored>(runs);
      Kernels::join_windows(lane.stream(),
                            {table_.arithmetic, partials, run, windows.bits, runs, plain.data()});
      return ByteView(reinterpret_cast<const std::uint8_t*>(plain.data()), plain.size_bytes());
    };
    if (count > kMaxResiduesJoinedOnCpu) {
      return [results, joined = enqueue_join(windows.count(), count)] {
        std::ranges::copy(joined, results.begin());
      };
    }
    // A run of one window is only taken out of Montgomery form.
    return [this, results, count, apart = enqueue_join(1, count * windows.count())] {
      for (std::size_t i = 0; i < count; ++i) {
        const Bytes joined =
            group_.join_windows(apart.subspan(i * row_bytes(), row_bytes()), table_.windows.bits);
        std::ranges::copy(joined, &results[i * sizeof(Stored)]);
      }
    };
  }

  const ModpGroup& group_;
  Buffer memory_;
  typename Kernels::Table table_;
  Slicer slicer_;
};

template <int N>
std::shared_ptr<const KeyTable> build_table(Device& device, const HashKey& key, unsigned window_bits) {
  return std::make_shared<ModpTable<N>>(device, key, window_bits);
}

}  // namespace

const TableRecipe kModp1024Recipe{GroupId::kModp1024, table_bytes<32>, build_table<32>};
const TableRecipe kModp2048Recipe{GroupId::kModp2048, table_bytes<64>, build_table<64>};

}  // namespace freshet::gpu
