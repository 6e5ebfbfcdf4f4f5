#include "gpu/hash/hasher.hpp"

#include "gpu/coding/fold.hpp"
#include "gpu/device/payloads.hpp"

namespace freshet::gpu {
namespace {

constexpr unsigned kNarrowestWindow = 4;
constexpr unsigned kWidestWindow = 16;
// A new key takes a window this much narrower, and a table an eighth the size, before it evicts another.
constexpr unsigned kBitsYielded = 3;
// The bus carries about this much while the GPU works out a right side whose uploads had to queue for it.
constexpr std::size_t kBytesAsLongAsBases = std::size_t{16} << 20;

const TableRecipe* find_recipe(const Group& group) {
  for (const TableRecipe* recipe : {&kRistrettoRecipe, &kModp1024Recipe, &kModp2048Recipe}) {
    if (recipe->group == group.id()) return recipe;
  }
  return nullptr;
}

unsigned widest_window(const TableRecipe& recipe, std::size_t words, std::size_t bytes) {
  unsigned bits = kWidestWindow;
  while (bits > kNarrowestWindow && recipe.bytes(words, bits) > bytes) --bits;
  return bits;
}

void require_widths(const HashKey& key, std::span<const PayloadRef> payloads) {
  for (const PayloadRef& payload : payloads) word_bytes(payload->size(), key.words());
}

const FoldWeight* upload_weights(StreamContext& lane, std::span<const Scalar> weights) {
  return lane.upload<FoldWeight>(weights.size(), std::bind_front(write_fold_weights, weights));
}

// The row of the hash of the weighted sum.
ByteView enqueue_left_side(StreamContext& lane, const KeyTable& table, std::size_t words,
                           const HashEquation& equation, bool& out_of_range) {
  const std::size_t sum_bytes = words * kCodedWordBytes;
  auto* sum = lane.scratch<std::uint8_t>(sum_bytes);
  const DeviceSpan* sum_span = lane.upload(std::array{DeviceSpan{sum, sum_bytes}});
  launch_fold(lane.stream(), {.inputs = locate(lane, equation.payloads, Reads::kOnce),
                              .weights = upload_weights(lane, equation.weights),
                              .input_count = static_cast<unsigned>(equation.payloads.size()),
                              .words = static_cast<unsigned>(words),
                              .sum = sum,
                              .out_of_range = &out_of_range});
  return table.enqueue_payload_row(lane, sum_span);
}

// Each base takes a row of scratch memory and peers choose how many there are, so they go in chunks, on lanes
// of their own. `meanwhile` runs once the first is under way.
Bytes right_side(Device& device, const KeyTable& table, const Group& group, const HashEquation& equation,
                 const std::function<void()>& meanwhile) {
  const std::size_t size = group.element_bytes();
  Bytes rows;
  run_pipeline(
      device, equation.exponents.size(), [&](std::size_t) { return table.row_bytes(); },
      [&](StreamContext& lane, Chunk chunk) {
        const ByteView bases = ByteView(equation.bases).subspan(chunk.first * size, chunk.count * size);
        Finish finish = table.enqueue_base_row(lane, bases, chunk.of(std::span(equation.exponents)), rows);
        if (chunk.first == 0) meanwhile();
        return finish;
      });
  return rows;
}

}  // namespace

Hasher::Hasher(Device& device) : device_(device), budget_bytes_(device.gpu().budget_bytes / 2) {}

// Builds under the lock: that takes milliseconds, and whoever waits most likely wants the same table.
std::shared_ptr<const KeyTable> Hasher::table_for(const HashKey& key) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(tables_, key.fingerprint(), &CachedTable::fingerprint);
      found != tables_.end()) {
    tables_.splice(tables_.begin(), tables_, found);
    return found->table;
  }

  const TableRecipe& recipe = *find_recipe(key.group());
  const unsigned alone = widest_window(recipe, key.words(), budget_bytes_);
  const std::size_t least_bytes = recipe.bytes(key.words(), std::max(kNarrowestWindow, alone - kBitsYielded));
  while (!tables_.empty() && cached_bytes_ + least_bytes > budget_bytes_) {
    cached_bytes_ -= tables_.back().bytes;
    tables_.pop_back();
  }
  const unsigned bits = widest_window(recipe, key.words(), budget_bytes_ - cached_bytes_);
  tables_.push_front({key.fingerprint(), recipe.bytes(key.words(), bits), recipe.build(device_, key, bits)});
  cached_bytes_ += tables_.front().bytes;
  return tables_.front().table;
}

Bytes Hasher::hash(const HashKey& key, std::span<const PayloadRef> payloads, Overlap overlap) {
  if (payloads.empty()) return {};
  require_widths(key, payloads);
  const std::shared_ptr<const KeyTable> table = table_for(key);
  const std::size_t element_bytes = key.group().element_bytes();
  Bytes hashes(payloads.size() * element_bytes);

  // However short a payload is, it has two partial products for each window.
  const std::size_t payload_bytes =
      std::max(padded_size(key.words() * kCodedWordBytes), 2 * table->row_bytes());
  run_pipeline(
      device_, payloads.size(), [&](std::size_t) { return payload_bytes; },
      [&](StreamContext& lane, Chunk chunk) {
        const auto out =
            MutableBytes(hashes).subspan(chunk.first * element_bytes, chunk.count * element_bytes);
        return table->enqueue_hashes(lane, locate(lane, chunk.of(payloads), Reads::kOften), chunk.count, out);
      },
      overlap);
  return hashes;
}

bool Hasher::holds(const HashKey& key, const HashEquation& equation) {
  const std::size_t count = equation.payloads.size();
  require(count > 0 && equation.weights.size() == count, "one weight a payload");
  require(equation.bases.size() == equation.exponents.size() * key.group().element_bytes(),
          "one exponent a base");
  require_widths(key, equation.payloads);
  const std::shared_ptr<const KeyTable> table = table_for(key);

  StreamContext lane(device_);
  bool& out_of_range = lane.mapped<bool>(1).front();
  out_of_range = false;
  ByteView left;
  const auto start_left = [&] {
    if (left.empty()) left = enqueue_left_side(lane, *table, key.words(), equation, out_of_range);
  };
  // The side that takes longer starts first.
  if (count * key.words() * kCodedWordBytes > kBytesAsLongAsBases || equation.exponents.empty()) start_left();
  const Bytes right = right_side(device_, *table, key.group(), equation, start_left);
  lane.wait();
  return !out_of_range && table->are_equal(left, right);
}

}  // namespace freshet::gpu
