#include "core/group/ristretto.hpp"
#include "gpu/hash/key_table.hpp"
#include "gpu/hash/ristretto_kernels.hpp"

namespace freshet::gpu {
namespace {

// Joining a hash's windows is 2,500 products in a row. That takes the GPU 0.6 ms, for one hash or a whole
// chunk; a core is over ten times as quick for one.
constexpr std::size_t kMaxHashesJoinedOnCpu = 12;
constexpr std::size_t kShortestSlice = 4;
// A base has no table, so each bit of a window is a doubling and an addition that the check waits for.
constexpr Windows kBaseWindows{4};

Fe51 to_host_field(const Fe32& value) {
  const Limbs<8> limbs = value.canonical().limbs;
  return Fe51::from_words(limbs.pair(0), limbs.pair(1), limbs.pair(2), limbs.pair(3));
}

std::vector<ristretto::Point> to_host_points(ByteView rows) {
  std::vector<ristretto::Point> points;
  points.reserve(rows.size() / sizeof(GpuPoint));
  for (std::size_t at = 0; at < rows.size(); at += sizeof(GpuPoint)) {
    const auto [x, y, z, t] = load_le<GpuPoint>(&rows[at]);
    points.push_back({to_host_field(x), to_host_field(y), to_host_field(z), to_host_field(t)});
  }
  return points;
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

  [[nodiscard]] std::size_t row_bytes() const override {
    return std::max(table_.windows.count(), kBaseWindows.count()) * sizeof(GpuPoint);
  }

  Finish enqueue_hashes(StreamContext& lane, const DeviceSpan* payloads, std::size_t count,
                        MutableBytes hashes) const override {
    const Windows windows = table_.windows;
    if (count <= kMaxHashesJoinedOnCpu) {
      return [=, rows = enqueue_rows(lane, enqueue_slices(lane, payloads, count))] {
        const std::vector<ristretto::Point> sums = to_host_points(rows);
        for (std::size_t i = 0; i < count; ++i) {
          const auto joined = ristretto::encode(join_windows(&sums[i * windows.count()], windows));
          std::ranges::copy(joined, &hashes[i * joined.size()]);
        }
      };
    }
    ColumnTask columns = enqueue_slices(lane, payloads, count);
    columns.sums = lane.scratch<GpuPoint>(columns.columns);
    launch_sum_columns(lane.stream(), columns, resident_threads_);
    const std::span<Fe32> encodings = lane.mapped<Fe32>(count);
    launch_encode_hashes(lane.stream(), columns.sums, windows, static_cast<unsigned>(count),
                         encodings.data());
    return [=] { std::memcpy(hashes.data(), encodings.data(), hashes.size()); };
  }

  ByteView enqueue_payload_row(StreamContext& lane, const DeviceSpan* payload) const override {
    return enqueue_rows(lane, enqueue_slices(lane, payload, 1));
  }

  Finish enqueue_base_row(StreamContext& lane, ByteView bases, std::span<const Scalar> exponents,
                          Bytes& rows) const override {
    const auto count = static_cast<unsigned>(exponents.size());
    auto* partials = lane.scratch<GpuPoint>(exponents.size() * kBaseWindows.count());
    bool& invalid = lane.mapped<bool>(1).front();
    invalid = false;
    launch_base_terms(lane.stream(),
                      {.bases = upload_encodings(lane, bases),
                       .exponents = reinterpret_cast<const std::uint32_t*>(lane.upload(exponents)),
                       .count = count,
                       .windows = kBaseWindows,
                       .addends = lane.scratch<GpuAddend>(count),
                       .partials = partials,
                       .invalid = &invalid});
    return [&invalid, &rows, row = enqueue_rows(lane, {partials, count, kBaseWindows.count()})] {
      validate(!invalid, "not an element of ristretto255");
      append(rows, row);
    };
  }

  // Horner's rule over the difference, so that both sides share its doublings.
  [[nodiscard]] bool are_equal(ByteView payload_row, ByteView base_rows) const override {
    const std::vector<ristretto::Point> left = to_host_points(payload_row);
    const std::vector<ristretto::Point> right = to_host_points(base_rows);
    const unsigned left_bits = table_.windows.bits;
    auto total = ristretto::Point::identity();
    for (unsigned bit = Windows::kWordBits; bit-- > 0;) {
      total = edwards::twice(total);
      if (bit % left_bits == 0) total = edwards::add(total, left[bit / left_bits]);
      if (bit % kBaseWindows.bits != 0) continue;
      for (std::size_t i = bit / kBaseWindows.bits; i < right.size(); i += kBaseWindows.count()) {
        total = edwards::add(total, ristretto::Point{-right[i].x, right[i].y, right[i].z, -right[i].t});
      }
    }
    return total.x * total.y == Fe51::from_words(0, 0, 0, 0);  // RFC 9496, 4.3.3, against the identity.
  }

 private:
  // The partial sums of some payloads. Where their columns' sums go is left to fill in.
  ColumnTask enqueue_slices(StreamContext& lane, const DeviceSpan* payloads, std::size_t count) const {
    const std::size_t columns = count * table_.windows.count();
    const Slices slices = slicer_.cut(table_.words, columns);
    auto* partials = lane.scratch<GpuPoint>(slices.count * columns);
    launch_sum_slices(lane.stream(),
                      {table_, payloads, static_cast<unsigned>(count), slices.words, partials});
    return {partials, slices.count, static_cast<unsigned>(columns)};
  }

  // Adds up the columns into host memory.
  ByteView enqueue_rows(StreamContext& lane, ColumnTask task) const {
    const std::span<GpuPoint> sums = lane.mapped<GpuPoint>(task.columns);
    task.sums = sums.data();
    launch_sum_columns(lane.stream(), task, resident_threads_);
    return {reinterpret_cast<const std::uint8_t*>(sums.data()), sums.size_bytes()};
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
