#include "core/group/ristretto_lanes.hpp"

#include "core/group/fe_lanes.hpp"
#include "core/group/ristretto_codec.hpp"

// edwards.hpp is compiled for any CPU, so the field's operators are inlined only once it is itself.
#define FRESHET_FORMULA [[gnu::flatten, gnu::noinline]] FRESHET_LANES

namespace freshet::FRESHET_LANES_NAMESPACE {
namespace {

using ristretto::PackedAddend;
using ristretto::Term;
using ristretto::Terms;
using Points = edwards::Point<Fe>;
using Addends = edwards::Addend<Fe>;
using Constants = ristretto::Constants<Fe>;

static_assert(ristretto::kMaxLanes % kLanes == 0);

// By vectors: GCC's own copy is a string instruction, which is slow to start.
FRESHET_LANES_INLINE void assign(Points& to, const Points& from) {
  FRESHET_UNROLL
  for (const auto coordinate : {&Points::x, &Points::y, &Points::z, &Points::t}) {
    FRESHET_UNROLL
    for (unsigned i = 0; i < Fe::kLimbs; ++i) (to.*coordinate).limb[i] = (from.*coordinate).limb[i];
  }
}

FRESHET_FORMULA void add_to(Points& p, const Points& q) { assign(p, edwards::add(p, q)); }
FRESHET_FORMULA Fe power_p58(const Fe& z) { return edwards::power_p58(z); }

FRESHET_FORMULA void double_repeatedly(Points& p, unsigned times) {
  for (unsigned i = 0; i < times; ++i) assign(p, edwards::twice(p));
}

FRESHET_LANES Points select(Lanes mask, const Points& a, const Points& b) {
  return {select(mask, a.x, b.x), select(mask, a.y, b.y), select(mask, a.z, b.z), select(mask, a.t, b.t)};
}

FRESHET_LANES_INLINE void copy_lane(const Points& from, std::size_t from_lane, Points& to,
                                    std::size_t to_lane) {
  FRESHET_UNROLL
  for (const auto coordinate : {&Points::x, &Points::y, &Points::z, &Points::t}) {
    FRESHET_UNROLL
    for (unsigned i = 0; i < Fe::kLimbs; ++i) {
      // Assigning to a lane would rewrite the whole vector.
      std::memcpy(reinterpret_cast<char*>(&(to.*coordinate).limb[i]) + 8 * to_lane,
                  reinterpret_cast<const char*>(&(from.*coordinate).limb[i]) + 8 * from_lane, 8);
    }
  }
}

// Writes as many lanes as `out` has room for.
FRESHET_LANES void pack(const Fe& x, const Fe& y, std::span<PackedAddend> out) {
  const Addends addends = Addends::from_affine(x, y);
  PackedAddend packed[kLanes];
  store_strided(canonical(addends.y_plus_x), &packed[0].y_plus_x, sizeof(PackedAddend));
  store_strided(canonical(addends.y_minus_x), &packed[0].y_minus_x, sizeof(PackedAddend));
  store_strided(canonical(addends.xy2d), &packed[0].xy2d, sizeof(PackedAddend));
  std::copy_n(packed, std::min(kLanes, out.size()), out.begin());
}

// Lane i has the addend of terms[i * stride], with its sign.
FRESHET_LANES_INLINE Addends unpack(const PackedAddend* table, const Term* terms, std::size_t stride) {
  const void* rows[3][kLanes];
  Lanes negative{};
  FRESHET_UNROLL
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const Term& term = terms[lane * stride];
    // Negating x swaps the first two. By arithmetic, as no branch predicts a sign.
    const auto* addend = reinterpret_cast<const char*>(&table[term.addend]);
    const std::size_t swap = sizeof(Fe51::Words) * static_cast<std::size_t>(term.negative);
    rows[0][lane] = addend + offsetof(PackedAddend, y_plus_x) + swap;
    rows[1][lane] = addend + offsetof(PackedAddend, y_minus_x) - swap;
    rows[2][lane] = addend + offsetof(PackedAddend, xy2d);
    negative[lane] = -static_cast<std::uint64_t>(term.negative);
  }
  return {Fe::from_quads(load_rows(rows[0])), Fe::from_quads(load_rows(rows[1])),
          negated_where(negative, Fe::from_quads(load_rows(rows[2])))};
}

FRESHET_FORMULA void add_terms(Points& p, const PackedAddend* table, const Term* terms, std::size_t stride) {
  assign(p, edwards::add(p, unpack(table, terms, stride)));
}

// RFC 9496, section 4.3.1. The sign of the root cancels, and a lane without one is refused anyway.
FRESHET_LANES bool decode_lanes(const Quads& encoding, std::span<PackedAddend> out) {
  const Fe one = Constants::one();
  const Fe s = Fe::from_quads(encoding);
  const Fe ss = square(s);
  const Fe u1 = one - ss;
  const Fe u2 = one + ss;
  const Fe u2_squared = square(u2);
  const Fe v = Fe{} - (Constants::d() * square(u1) + u2_squared);

  const Fe w = v * u2_squared;
  const Fe w3 = square(w) * w;
  const Fe root = w3 * power_p58(square(w3) * w);
  const Fe check = w * square(root);
  const Lanes flipped = mask_of_zeros(check + one);
  const Lanes was_square = flipped | mask_of_zeros(check - one);
  const Fe invsqrt = select(flipped, root * Constants::sqrt_m1(), root);

  const Fe den_x = invsqrt * u2;
  const Fe signed_x = (s + s) * den_x;
  const Fe x = negated_where(mask_of_negatives(signed_x), signed_x);
  const Fe y = u1 * invsqrt * den_x * v;
  pack(x, y, out);
  return !any(~mask_of_equals(canonical(s), encoding) | mask_of_negatives(s) | ~was_square |
              mask_of_negatives(x * y) | mask_of_zeros(y));
}

FRESHET_LANES bool decode_all(ByteView encodings, std::span<PackedAddend> out) {
  for (std::size_t first = 0; first < out.size(); first += kLanes) {
    std::array<std::uint8_t, kLanes * ristretto::kElementBytes> some{};  // Zeros encode the identity.
    const ByteView rest = encodings.subspan(first * ristretto::kElementBytes);
    std::copy_n(rest.begin(), std::min(rest.size(), some.size()), some.begin());
    if (!decode_lanes(load_strided(some.data(), ristretto::kElementBytes), out.subspan(first))) return false;
  }
  return true;
}

// Montgomery's trick: one inversion serves all the points.
FRESHET_LANES void pack_all(std::span<const Points> points, std::span<PackedAddend> out) {
  std::vector<Fe> product_before(points.size());
  Fe product = Constants::one();
  for (std::size_t i = 0; i < points.size(); ++i) {
    product_before[i] = product;
    product = product * points[i].z;
  }
  Fe inverse = edwards::field_inverse(product);
  for (std::size_t i = points.size(); i-- > 0;) {
    const Fe z_inverse = inverse * product_before[i];
    inverse = inverse * points[i].z;
    pack(points[i].x * z_inverse, points[i].y * z_inverse, out.subspan(i * kLanes));
  }
}

// The table's first `bases` addends are its first row.
FRESHET_LANES void fill_rows(std::span<PackedAddend> table, std::size_t bases, ristretto::Windows windows) {
  std::vector<Points> row(ceil_div(bases, kLanes), Points::identity());
  for (std::size_t i = 0; i < row.size(); ++i) {
    Term terms[kLanes] = {};
    for (std::size_t lane = 0; lane < std::min(kLanes, bases - i * kLanes); ++lane) {
      terms[lane].addend = static_cast<std::uint32_t>(i * kLanes + lane);
    }
    add_terms(row[i], table.data(), terms, 1);
  }
  for (unsigned window = 1; window < windows.count; ++window) {
    for (Points& points : row) double_repeatedly(points, windows.width);
    pack_all(row, table.subspan(window * bases, bases));
  }
}

// Adds up single points, a vector of them at a time.
class Collector {
 public:
  FRESHET_LANES Collector() : sum_(Points::identity()), waiting_(sum_) {}

  FRESHET_LANES void add(const Points& points, std::size_t lane) {
    copy_lane(points, lane, waiting_, count_);
    if (++count_ < kLanes) return;
    add_to(sum_, waiting_);
    count_ = 0;
  }

  // The sum is that of all lanes.
  FRESHET_LANES Points finish() {
    const Points identity = Points::identity();
    while (count_ != 0) add(identity, 0);
    return sum_;
  }

 private:
  Points sum_;
  Points waiting_;
  std::size_t count_ = 0;
};

// Pippenger's method without buckets. Each lane takes an equal stretch of the terms, and keeps a running sum
// of their addends. That is collected once for each unit that the magnitude falls, so in the end every addend
// has counted as often as its magnitude exceeds the stretch's last. The doublings of `total` make up the
// rest.
FRESHET_LANES void shift_and_add(Points& total, const PackedAddend* table, const Terms& terms,
                                 unsigned width) {
  constexpr std::size_t kPrefetchSteps = 3;
  const std::size_t steps = terms.size() / kLanes;
  const Points identity = Points::identity();
  Points running = identity;
  Collector collector;
  Lanes last_magnitude{};
  for (std::size_t step = 0; step < steps; ++step) {
    for (std::size_t lane = 0; lane < kLanes && step + kPrefetchSteps < steps; ++lane) {
      const PackedAddend& coming = table[terms[lane * steps + step + kPrefetchSteps].addend];
      __builtin_prefetch(&coming.y_plus_x);
      __builtin_prefetch(&coming.xy2d);
    }
    add_terms(running, table, &terms[step], steps);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const Term* term = &terms[lane * steps + step];
      if (step + 1 == steps) {
        last_magnitude[lane] = term->magnitude;
      } else {
        for (int fall = term[0].magnitude - term[1].magnitude; fall > 0; --fall) collector.add(running, lane);
      }
    }
  }
  for (unsigned bit = width; bit-- > 0;) {
    double_repeatedly(total, 1);
    if (const Lanes set = -(last_magnitude >> bit & 1); any(set))
      add_to(total, select(set, running, identity));
  }
  add_to(total, collector.finish());
}

FRESHET_LANES std::array<Fe51, kLanes> each_lane(const Fe& value) {
  Fe51::Words words[kLanes];
  store_strided(canonical(value), words, sizeof words[0]);
  std::array<Fe51, kLanes> elements{};
  std::ranges::transform(words, elements.begin(),
                         [](const auto& w) { return Fe51::from_words(w[0], w[1], w[2], w[3]); });
  return elements;
}

FRESHET_LANES ristretto::Point sum_lists(const PackedAddend* table, std::span<const Terms> lists,
                                         unsigned width) {
  Points total = Points::identity();
  for (const Terms& terms : lists) shift_and_add(total, table, terms, width);
  const std::array parts{each_lane(total.x), each_lane(total.y), each_lane(total.z), each_lane(total.t)};
  ristretto::Point sum = ristretto::Point::identity();
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    sum = edwards::add(sum, ristretto::Point{parts[0][lane], parts[1][lane], parts[2][lane], parts[3][lane]});
  }
  return sum;
}

}  // namespace
}  // namespace freshet::FRESHET_LANES_NAMESPACE

namespace freshet::ristretto {

template <Isa kIsa>
std::optional<std::vector<PackedAddend>> LaneKernels<kIsa>::decode(ByteView encodings) {
  std::vector<PackedAddend> addends(encodings.size() / kElementBytes);
  if (!FRESHET_LANES_NAMESPACE::decode_all(encodings, addends)) return std::nullopt;
  return addends;
}

template <Isa kIsa>
std::vector<PackedAddend> LaneKernels<kIsa>::tabulate(std::vector<PackedAddend> bases, Windows windows) {
  const std::size_t count = bases.size();
  bases.resize(count * windows.count);
  FRESHET_LANES_NAMESPACE::fill_rows(bases, count, windows);
  return bases;
}

template <Isa kIsa>
Point LaneKernels<kIsa>::sum(std::span<const PackedAddend> table, std::span<const Terms> lists,
                             unsigned width) {
  return FRESHET_LANES_NAMESPACE::sum_lists(table.data(), lists, width);
}

template struct LaneKernels<FRESHET_LANES_NAMESPACE::kIsa>;

}  // namespace freshet::ristretto
