#include "core/group/ristretto.hpp"
#include "gpu/hash/key_table.hpp"
#include "gpu/hash/ristretto_kernels.hpp"

namespace freshet::gpu {
namespace {

// Joining a hash's windows is 2,500 products in a row. That takes the card 0.6 ms, for one hash or a whole
// chunk; a core is over ten times as quick for one.
constexpr std::size_t kMostHashesJoinedOnCpu = 12;
// Enough threads to fill the card this often, so that the last, partial filling costs little.
constexpr std::size_t kWaves = 3;
constexpr std::size_t kShortestSlice = 8;

Fe51 to_host_field(const Fe32& value) {
  const Limbs<8> limbs = value.canonical().limbs;
  return Fe51::from_words(limbs.pair(0), limbs.pair(1), limbs.pair(2), limbs.pair(3));
}

ristretto::Encoding join_on_cpu(std::span<const CardPoint> window_sums, Windows windows) {
  std::vector<ristretto::Point> sums;
  sums.reserve(window_sums.size());
  for (const auto& [x, y, z, t] : window_sums) {
    sums.push_back({to_host_field(x), to_host_field(y), to_host_field(z), to_host_field(t)});
  }
  return ristretto::encode(join_windows(sums.data(), windows));
}

const Fe32* upload_encodings(Lane& lane, ByteView encodings) {
  return reinterpret_cast<const Fe32*>(lane.upload(encodings));
}

std::size_t table_bytes(std::size_t words, unsigned window_bits) {
  return words * Windows{window_bits}.table_entries() * sizeof(TableEntry);
}

class RistrettoTable final : public KeyTable {
 public:
  RistrettoTable(Device& device, const HashKey& key, unsigned window_bits)
      : memory_(device.take_card_memory(table_bytes(key.words(), window_bits))),
        table_{
            reinterpret_cast<TableEntry*>(memory_.get()), static_cast<unsigned>(key.words()), {window_bits}},
        resident_threads_(device.card().multiprocessors * kPointThreadsPerMultiprocessor),
        most_partials_(std::min(kWaves * resident_threads_, device.chunk_bytes() / sizeof(CardPoint))) {
    Lane lane(device);
    launch_build_table(lane.stream(), upload_encodings(lane, key.generators()), table_);
    lane.wait();
  }

  Finish enqueue_hashes(Lane& lane, const CardSpan* payloads, std::size_t count,
                        MutableBytes hashes) const override {
    const Windows windows = table_.windows;
    ColumnTask columns = enqueue_slices(lane, payloads, count, 0).columns;
    if (count <= kMostHashesJoinedOnCpu) {
      const std::span<const CardPoint> sums = enqueue_sums_to_host(lane, columns);
      return [=] {
        for (std::size_t i = 0; i < count; ++i) {
          const auto hash = join_on_cpu(sums.subspan(i * windows.count(), windows.count()), windows);
          std::ranges::copy(hash, &hashes[i * hash.size()]);
        }
      };
    }
    columns.sums = lane.scratch<CardPoint>(columns.columns);
    launch_sum_columns(lane.stream(), columns, resident_threads_);
    const std::span<Fe32> encodings = lane.mapped<Fe32>(count);
    launch_encode_hashes(lane.stream(), columns.sums, windows, static_cast<unsigned>(count),
                         encodings.data());
    return [=] { std::memcpy(hashes.data(), encodings.data(), hashes.size()); };
  }

  // The right-hand side is cut into the same windows and subtracted, so both sides share their doublings.
  Finish enqueue_comparison(Lane& lane, const CardSpan* sum, const HashEquation& equation,
                            bool& equal) const override {
    const Windows windows = table_.windows;
    const Partials partials = enqueue_slices(lane, sum, 1, equation.exponents.size());
    bool& invalid = lane.mapped<bool>(1).front();
    invalid = false;
    launch_negated_base_terms(
        lane.stream(), {.bases = upload_encodings(lane, equation.bases),
                        .exponents = reinterpret_cast<const std::uint32_t*>(lane.upload(equation.exponents)),
                        .count = static_cast<unsigned>(equation.exponents.size()),
                        .windows = windows,
                        .partials = partials.extra_rows,
                        .invalid = &invalid});
    const std::span<const CardPoint> sums = enqueue_sums_to_host(lane, partials.columns);
    return [sums, windows, &invalid, &equal] {
      validate(!invalid, "not an element of ristretto255");
      equal = is_all_zero(join_on_cpu(sums, windows));
    };
  }

 private:
  struct Partials {
    ColumnTask columns;
    CardPoint* extra_rows;  // The caller's to fill.
  };

  // The fewer the payloads, the shorter the slices, so that even one spreads over the card.
  Partials enqueue_slices(Lane& lane, const CardSpan* payloads, std::size_t count,
                          std::size_t extra_rows) const {
    const std::size_t columns = count * table_.windows.count();
    const std::size_t most_slices = std::max<std::size_t>(1, most_partials_ / columns);
    const std::size_t slice_words =
        std::max<std::size_t>(kShortestSlice, ceil_div(table_.words, most_slices));
    const std::size_t slices = ceil_div(table_.words, slice_words);
    auto* partials = lane.scratch<CardPoint>((slices + extra_rows) * columns);
    launch_sum_slices(lane.stream(), {table_, payloads, static_cast<unsigned>(count),
                                      static_cast<unsigned>(slice_words), partials});
    return {{partials, static_cast<unsigned>(slices + extra_rows), static_cast<unsigned>(columns), nullptr},
            partials + slices * columns};
  }

  std::span<const CardPoint> enqueue_sums_to_host(Lane& lane, ColumnTask columns) const {
    const std::span<CardPoint> sums = lane.mapped<CardPoint>(columns.columns);
    columns.sums = sums.data();
    launch_sum_columns(lane.stream(), columns, resident_threads_);
    return sums;
  }

  Buffer memory_;
  GeneratorTable table_;
  std::size_t resident_threads_;
  std::size_t most_partials_;
};

std::shared_ptr<const KeyTable> build_table(Device& device, const HashKey& key, unsigned window_bits) {
  return std::make_shared<RistrettoTable>(device, key, window_bits);
}

}  // namespace

const TableRecipe kRistrettoRecipe{GroupId::kRistretto255, table_bytes, build_table};

}  // namespace freshet::gpu
