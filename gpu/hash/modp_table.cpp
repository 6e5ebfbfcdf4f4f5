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
  using Matrix = modp::ReductionMatrix<N>;
  using Stored = modp::Stored<N>;

 public:
  ModpTable(Device& device, const HashKey& key, unsigned window_bits)
      : group_(dynamic_cast<const ModpGroup&>(key.group())),
        memory_(device.take_gpu_memory(table_bytes<N>(key.words(), window_bits))),
        matrix_(device.take_gpu_memory(sizeof(Matrix))),
        table_{modp::Arithmetic<N>(modulus()),
               modp::TopReduction<N>(modulus()),
               reinterpret_cast<const Matrix*>(matrix_.get()),
               reinterpret_cast<Stored*>(memory_.get()),
               static_cast<unsigned>(key.words()),
               {window_bits}},
        slicer_(device, Kernels::kThreadsPerMultiprocessor, sizeof(Stored), kShortestModpSlice) {
    StreamContext lane(device);
    Matrix& matrix = lane.mapped<Matrix>(1).front();
    matrix.fill(table_.arithmetic.modulus());
    lane.copy(matrix_.get(), &matrix, sizeof matrix);
    Kernels::build_table(lane.stream(), upload_residues(lane, key.generators()), table_);
    lane.wait();
  }

  [[nodiscard]] std::size_t row_bytes() const override { return table_.windows.count() * sizeof(Stored); }

  Finish enqueue_hashes(StreamContext& lane, const DeviceSpan* payloads, std::size_t count,
                        MutableBytes hashes) const override {
    const Stored* products = enqueue_windows(lane, payloads, count);
    const unsigned windows = table_.windows.count();
    if (count > kMaxResiduesJoinedOnCpu) {
      return [hashes, joined = enqueue_joins(lane, products, windows, count)] {
        std::ranges::copy(joined, hashes.begin());
      };
    }
    return [this, hashes, rows = enqueue_joins(lane, products, 1, count * windows)] {
      std::ranges::copy(join_rows(rows), hashes.begin());
    };
  }

  ByteView enqueue_payload_row(StreamContext& lane, const DeviceSpan* payload) const override {
    return enqueue_joins(lane, enqueue_windows(lane, payload, 1), 1, table_.windows.count());
  }

  Finish enqueue_base_row(StreamContext& lane, ByteView bases, std::span<const Scalar> exponents,
                          Bytes& rows) const override {
    group_.validate_residues(bases);
    const auto count = static_cast<unsigned>(exponents.size());
    auto* partials = lane.scratch<Stored>(exponents.size() * table_.windows.count());
    Kernels::raise_bases(lane.stream(),
                         {.arithmetic = table_.arithmetic,
                          .plain_bases = upload_residues(lane, bases),
                          .exponents = reinterpret_cast<const std::uint32_t*>(lane.upload(exponents)),
                          .count = count,
                          .windows = table_.windows,
                          .partials = partials});
    Kernels::multiply_columns(lane.stream(), {table_.arithmetic, partials, count, table_.windows.count()});
    return [&rows, row = enqueue_joins(lane, partials, 1, table_.windows.count())] { append(rows, row); };
  }

  [[nodiscard]] bool are_equal(ByteView payload_row, ByteView base_rows) const override {
    const Bytes factors = join_rows(base_rows);
    const Coefficients ones(factors.size() / sizeof(Stored), Scalar::from_u64(1));
    return join_rows(payload_row) == (ones.size() == 1 ? factors : group_.vartime_multi_exp(factors, ones));
  }

 private:
  [[nodiscard]] Limbs<N> modulus() const { return load_le<Limbs<N>>(group_.modulus().data()); }

  static const Stored* upload_residues(StreamContext& lane, ByteView residues) {
    return reinterpret_cast<const Stored*>(lane.upload(residues));
  }

  // The product of each window of each payload.
  const Stored* enqueue_windows(StreamContext& lane, const DeviceSpan* payloads, std::size_t count) const {
    const auto columns = static_cast<unsigned>(count * table_.windows.count());
    const Slices slices = slicer_.cut(table_.words, columns);
    auto* partials = lane.scratch<Stored>(std::size_t{slices.count} * columns);
    Kernels::multiply_slices(lane.stream(),
                             {table_, payloads, static_cast<unsigned>(count), slices.words, partials});
    Kernels::multiply_columns(lane.stream(), {table_.arithmetic, partials, slices.count, columns});
    return partials;
  }

  // A plain residue for each run of windows. A run of one is only taken out of Montgomery form.
  ByteView enqueue_joins(StreamContext& lane, const Stored* products, unsigned run, std::size_t runs) const {
    const std::span<Stored> plain = lane.mapped<Stored>(runs);
    Kernels::join_windows(lane.stream(), {table_.arithmetic, products, run, table_.windows.bits,
                                          static_cast<unsigned>(runs), plain.data()});
    return {reinterpret_cast<const std::uint8_t*>(plain.data()), plain.size_bytes()};
  }

  [[nodiscard]] Bytes join_rows(ByteView rows) const {
    Bytes joined;
    for (std::size_t at = 0; at < rows.size(); at += row_bytes()) {
      append(joined, group_.join_windows(rows.subspan(at, row_bytes()), table_.windows.bits));
    }
    return joined;
  }

  const ModpGroup& group_;
  Buffer memory_;
  Buffer matrix_;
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
