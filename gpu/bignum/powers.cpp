#include "gpu/bignum/powers.hpp"

#include <bit>
#include <map>

#include "gpu/bignum/power_kernel.hpp"
#include "gpu/device/pipeline.hpp"

namespace freshet::gpu {
namespace {

constexpr std::size_t kMaxExponentBits = std::size_t{1} << 30;  // The kernel counts bits in an int.

// Jobs that one launch can take: moduli of as many slices, and exponents within a factor of two in length.
struct Group {
  PowerShape shape;
  std::vector<std::size_t> jobs;
};

std::vector<Group> group_by_shape(std::span<const rsa::Power> powers) {
  std::map<std::pair<int, int>, Group> by_size;
  for (std::size_t i = 0; i < powers.size(); ++i) {
    const std::size_t exponent_bits = rsa::bit_length(powers[i].exponent);
    require(exponent_bits <= kMaxExponentBits, "an exponent is shorter than 128 MiB");
    const int slices = static_cast<int>(ceil_div(powers[i].modulus.size(), sizeof(Slice)));
    Group& group = by_size[{slices, std::bit_width(exponent_bits)}];
    group.shape = {slices, std::max(group.shape.exponent_bits, static_cast<int>(exponent_bits))};
    group.jobs.push_back(i);
  }
  std::vector<Group> groups;
  groups.reserve(by_size.size());
  for (auto& [size, group] : by_size) groups.push_back(std::move(group));
  return groups;
}

// Between big-endian bytes and limbs, eight bytes at a time. Zeros fill the rest of `to`.
void copy_reversed(ByteView from, MutableBytes to) {
  std::size_t at = 0;
  for (; at + 8 <= from.size(); at += 8) {
    store_le(&to[at], __builtin_bswap64(load_le<std::uint64_t>(&from[from.size() - 8 - at])));
  }
  std::ranges::reverse_copy(from.first(from.size() - at), to.subspan(at).begin());
  std::ranges::fill(to.subspan(from.size()), 0);
}

// The bytes of one of `count` equally long numbers.
template <class T>
MutableBytes number_at(std::span<T> numbers, std::size_t index, std::size_t count) {
  const std::size_t size = numbers.size_bytes() / count;
  return {reinterpret_cast<std::uint8_t*>(numbers.data()) + index * size, size};
}

// The kernel reduces any base that fits its slices.
void stage_base(const rsa::Power& power, MutableBytes to) {
  if (power.base.size() <= to.size()) return copy_reversed(power.base, to);
  constexpr std::array<std::uint8_t, 1> kOne{1};
  copy_reversed(rsa::exponentiate_on_cpu(std::array{rsa::Power{power.base, kOne, power.modulus}}).front(),
                to);
}

Finish enqueue_powers(StreamContext& lane, PowerShape shape, std::span<const std::size_t> jobs,
                      std::span<const rsa::Power> powers, std::span<Bytes> results) {
  const std::size_t count = jobs.size();
  const std::span<Slice> moduli = lane.mapped<Slice>(count * shape.slices);
  const std::span<Slice> bases = lane.mapped<Slice>(count * shape.slices);
  const std::span<Slice> raised = lane.mapped<Slice>(count * shape.slices);
  const std::span<int> modulus_bits = lane.mapped<int>(count);
  const auto stage = [&](std::span<std::uint32_t> exponents) {
    for (std::size_t i = 0; i < count; ++i) {
      const rsa::Power& power = powers[jobs[i]];
      copy_reversed(power.modulus, number_at(moduli, i, count));
      modulus_bits[i] = static_cast<int>(rsa::bit_length(power.modulus));
      stage_base(power, number_at(bases, i, count));
      copy_reversed(power.exponent, number_at(exponents, i, count));
    }
  };
  launch_powers(lane.stream(),
                {.shape = shape,
                 .count = static_cast<unsigned>(count),
                 .moduli = moduli.data(),
                 .modulus_bits = modulus_bits.data(),
                 .bases = bases.data(),
                 .exponents = lane.upload<std::uint32_t>(count * shape.exponent_limbs(), stage),
                 .tables = lane.scratch<Slice>(power_table_slices(shape, count)),
                 .results = raised.data()});
  return [=] {
    for (std::size_t i = 0; i < count; ++i) {
      Bytes& result = results[jobs[i]];
      result.resize(powers[jobs[i]].modulus.size());
      copy_reversed(number_at(raised, i, count).first(result.size()), result);
    }
  };
}

}  // namespace

std::vector<Bytes> exponentiate(Device& device, std::span<const rsa::Power> powers) {
  std::vector<Bytes> results(powers.size());
  for (const Group& group : group_by_shape(powers)) {
    const PowerShape shape = group.shape;
    const std::size_t slices = (3 + (std::size_t{1} << shape.window_bits())) * shape.slices;
    const std::size_t job_bytes = slices * sizeof(Slice) + shape.exponent_limbs() * sizeof(std::uint32_t);
    // A chunk is under a quarter of the threads that Hopper holds.
    run_pipeline(
        device, group.jobs.size(), [&](std::size_t) { return job_bytes; },
        [&](StreamContext& lane, Chunk chunk) {
          return enqueue_powers(lane, shape, chunk.of(std::span(group.jobs)), powers, results);
        },
        Overlap::kDeep);
  }
  return results;
}

}  // namespace freshet::gpu
