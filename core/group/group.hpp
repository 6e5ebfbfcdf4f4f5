// A group of prime order q, seen through its elements' fixed-size encodings. Encodings are canonical:
// two elements are equal exactly when their bytes are. Written multiplicatively, as in the papers.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "core/field/scalar.hpp"
#include "core/util/bytes.hpp"
#include "core/util/cpu_features.hpp"

namespace freshet {

// The numbers are those of the manifest header.
enum class GroupId : std::uint32_t { kRistretto255 = 1, kModp2048 = 2, kModp1024 = 3 };

// Tables for bases that are raised many times. Thread-safe.
class FixedBases {
 public:
  // A group that is nearly as quick without its tables builds them after so many calls.
  static constexpr std::uint64_t kCallsBeforeTable = 32;

  virtual ~FixedBases() = default;
  [[nodiscard]] virtual Bytes vartime_multi_exp(std::span<const Scalar> exponents) const = 0;
};

// Thread-safe. `bases` are encodings end to end, which have passed is_element. A malformed one raises
// InvalidData, but membership is not tested again: in Z_p* that costs more than the exponentiation.
class Group {
 public:
  virtual ~Group() = default;

  [[nodiscard]] virtual GroupId id() const = 0;
  [[nodiscard]] virtual std::string_view name() const = 0;
  // Whether logarithms, and so forged packets, are within reach of a rich attacker.
  [[nodiscard]] virtual bool is_weak() const = 0;
  [[nodiscard]] virtual std::size_t element_bytes() const = 0;
  [[nodiscard]] virtual Bytes identity() const = 0;
  [[nodiscard]] virtual bool is_element(ByteView encoding) const = 0;
  // The same of encodings end to end, which a group may test several at a time.
  [[nodiscard]] virtual bool are_elements(ByteView encodings) const;

  // An element whose logarithm nobody knows.
  [[nodiscard]] virtual Bytes hash_to_element(ByteView message) const = 0;

  // The standard generator raised to a secret, in constant time.
  [[nodiscard]] virtual Bytes secret_base_power(const Scalar& exponent) const = 0;

  [[nodiscard]] virtual Bytes vartime_multi_exp(ByteView bases, std::span<const Scalar> exponents) const = 0;
  [[nodiscard]] virtual std::unique_ptr<FixedBases> precompute(ByteView bases) const = 0;
  // Whether that does the work of are_elements and no more, so that one call serves for both.
  [[nodiscard]] virtual bool precompute_validates() const { return false; }
};

const Group& ristretto255(Isa isa = best_isa());

std::span<const Group* const> all_groups();
const Group* find_group(GroupId id);  // Null when unknown.

}  // namespace freshet
