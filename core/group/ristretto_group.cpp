#include <atomic>

#include <sodium.h>

#include "core/group/group.hpp"
#include "core/group/multi_exp.hpp"
#include "core/group/ristretto.hpp"
#include "core/group/ristretto_lanes.hpp"
#include "core/util/random.hpp"

namespace freshet {
namespace {

struct CurveOps {
  using Element = ristretto::Point;
  using Base = edwards::Addend<Fe51>;
  static constexpr bool kCheapInverse = true;

  static Element identity() { return Element::identity(); }
  static Element multiply(const Element& a, const Element& b) { return edwards::add(a, b); }
  static Element multiply(const Element& a, const Base& b) { return edwards::add(a, b); }
  static Element divide(const Element& a, const Base& b) { return edwards::subtract(a, b); }
  static Element square(const Element& a) { return edwards::twice(a); }

  // Montgomery's trick: one inversion serves all the points.
  static std::vector<Base> to_bases(std::span<const Element> points) {
    std::vector<Fe51> product_before(points.size());
    Fe51 product = Fe51::from_words(1, 0, 0, 0);
    for (std::size_t i = 0; i < points.size(); ++i) {
      product_before[i] = product;
      product = product * points[i].z;
    }
    Fe51 inverse = edwards::field_inverse(product);
    std::vector<Base> bases(points.size());
    for (std::size_t i = points.size(); i-- > 0;) {
      const Fe51 z_inverse = inverse * product_before[i];
      inverse = inverse * points[i].z;
      bases[i] = Base::from_affine(points[i].x * z_inverse, points[i].y * z_inverse);
    }
    return bases;
  }
};

Bytes encoded(const ristretto::Point& point) {
  const ristretto::Encoding encoding = ristretto::encode(point);
  return {encoding.begin(), encoding.end()};
}

std::vector<ristretto::Point> decode_all(ByteView encodings) {
  validate(encodings.size() % ristretto::kElementBytes == 0, "a ristretto255 element is cut short");
  std::vector<ristretto::Point> points;
  points.reserve(encodings.size() / ristretto::kElementBytes);
  for (std::size_t at = 0; at < encodings.size(); at += ristretto::kElementBytes) {
    const auto point = ristretto::decode(encodings.subspan(at, ristretto::kElementBytes));
    validate(point.has_value(), "not an element of ristretto255");
    points.push_back(*point);
  }
  return points;
}

class RistrettoBases final : public FixedBases {
 public:
  explicit RistrettoBases(ByteView bases) : table_(CurveOps{}, decode_all(bases)) {}

  [[nodiscard]] Bytes vartime_multi_exp(std::span<const Scalar> exponents) const override {
    return encoded(table_.power(exponents));
  }

 private:
  multi_exp::FixedBaseTable<CurveOps> table_;
};

class RistrettoGroup : public Group {
 public:
  RistrettoGroup() { init_sodium(); }

  [[nodiscard]] GroupId id() const override { return GroupId::kRistretto255; }
  [[nodiscard]] std::string_view name() const override { return "ristretto255"; }
  [[nodiscard]] bool is_weak() const override { return false; }
  [[nodiscard]] std::size_t element_bytes() const override { return ristretto::kElementBytes; }
  [[nodiscard]] Bytes identity() const override { return Bytes(ristretto::kElementBytes); }
  [[nodiscard]] bool is_element(ByteView encoding) const override {
    return ristretto::decode(encoding).has_value();
  }

  [[nodiscard]] Bytes hash_to_element(ByteView message) const override {
    std::array<std::uint8_t, crypto_hash_sha512_BYTES> uniform{};
    crypto_hash_sha512(uniform.data(), message.data(), message.size());
    return encoded(ristretto::from_uniform_bytes(uniform));
  }

  [[nodiscard]] Bytes secret_base_power(const Scalar& exponent) const override {
    Bytes power(ristretto::kElementBytes);
    const auto* exponent_bytes = reinterpret_cast<const std::uint8_t*>(exponent.limb);
    // libsodium reports the identity as a failure; it is the right hash of an all-zero block.
    return crypto_scalarmult_ristretto255_base(power.data(), exponent_bytes) == 0 ? power : identity();
  }

  [[nodiscard]] Bytes vartime_multi_exp(ByteView bases, std::span<const Scalar> exponents) const override {
    std::vector<CurveOps::Base> addends;
    addends.reserve(exponents.size());
    for (const ristretto::Point& point : decode_all(bases)) {
      addends.push_back(CurveOps::Base::from_affine(point.x, point.y));
    }
    return encoded(multi_exp::variable_base<CurveOps>({}, addends, exponents));
  }

  [[nodiscard]] std::unique_ptr<FixedBases> precompute(ByteView bases) const override {
    return std::make_unique<RistrettoBases>(bases);
  }
};

template <Isa kIsa>
std::vector<ristretto::PackedAddend> decode_in_lanes(ByteView encodings) {
  validate(encodings.size() % ristretto::kElementBytes == 0, "a ristretto255 element is cut short");
  auto addends = ristretto::LaneKernels<kIsa>::decode(encodings);
  validate(addends.has_value(), "not an element of ristretto255");
  return std::move(*addends);
}

template <Isa kIsa>
Bytes multi_exp_by_windows(std::span<const ristretto::PackedAddend> bases,
                           std::span<const Scalar> exponents) {
  require(bases.size() == exponents.size(), "one exponent a base");
  const ristretto::Windows windows = ristretto::windows_for(exponents);
  std::vector<ristretto::Terms> terms;
  terms.reserve(windows.count);
  for (unsigned window = windows.count; window-- > 0;) {
    terms.push_back(ristretto::sorted_terms(exponents, windows, window, 1));
  }
  return encoded(ristretto::LaneKernels<kIsa>::sum(bases, terms, windows.width));
}

// The table has each base times every window's weight, so that one sum takes all digits. That saves a third
// of a call and costs as much as a dozen, so it is built only once as much could have been saved.
template <Isa kIsa>
class LaneBases final : public FixedBases {
 public:
  explicit LaneBases(ByteView bases)
      : bases_(decode_in_lanes<kIsa>(bases)), windows_(ristretto::windows_for_table(bases_.size())) {}

  [[nodiscard]] Bytes vartime_multi_exp(std::span<const Scalar> exponents) const override {
    require(exponents.size() == bases_.size(), "one exponent a base");
    if (calls_++ == kCallsBeforeTable) {
      table_ = ristretto::LaneKernels<kIsa>::tabulate(bases_, windows_);
      has_table_ = true;
    }
    if (!has_table_) return multi_exp_by_windows<kIsa>(bases_, exponents);
    const ristretto::Terms terms = ristretto::sorted_terms(exponents, windows_, 0, windows_.count);
    return encoded(ristretto::LaneKernels<kIsa>::sum(table_, {&terms, 1}, windows_.width));
  }

 private:
  std::vector<ristretto::PackedAddend> bases_;
  ristretto::Windows windows_;
  mutable std::atomic<std::uint64_t> calls_ = 0;
  mutable std::vector<ristretto::PackedAddend> table_;  // One call writes it, while others go on without.
  mutable std::atomic<bool> has_table_ = false;
};

// Whatever involves many points takes a vector of them at a time.
template <Isa kIsa>
class LaneGroup final : public RistrettoGroup {
 public:
  [[nodiscard]] bool are_elements(ByteView encodings) const override {
    return encodings.size() % ristretto::kElementBytes == 0 &&
           ristretto::LaneKernels<kIsa>::decode(encodings).has_value();
  }

  [[nodiscard]] Bytes vartime_multi_exp(ByteView bases, std::span<const Scalar> exponents) const override {
    return multi_exp_by_windows<kIsa>(decode_in_lanes<kIsa>(bases), exponents);
  }

  [[nodiscard]] std::unique_ptr<FixedBases> precompute(ByteView bases) const override {
    return std::make_unique<LaneBases<kIsa>>(bases);
  }

  [[nodiscard]] bool precompute_validates() const override { return true; }
};

}  // namespace

const Group& ristretto255([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  static const LaneGroup<Isa::kAvx512> avx512;
  static const LaneGroup<Isa::kAvx2> avx2;
  if (isa == Isa::kAvx512) return avx512;
  if (isa >= Isa::kAvx2) return avx2;
#endif
  static const RistrettoGroup portable;
  return portable;
}

}  // namespace freshet
