#include "core/hash/publisher_key.hpp"

#include <sodium.h>

#include "core/coding/combine.hpp"
#include "core/util/random.hpp"

namespace freshet {

PublisherKey::PublisherKey(const Group& group, std::size_t words) : group_(group), logarithms_(words) {
  // Keeps them out of swap and core dumps. The lock may be refused; the wipe does not depend on it.
  init_sodium();
  sodium_mlock(logarithms_.data(), logarithms_.size() * sizeof(Scalar));
  std::array<std::uint8_t, 64> uniform{};
  for (Scalar& logarithm : logarithms_) {
    fill_secure_random(uniform);
    logarithm = reduce_wide(uniform.data());
  }
  sodium_memzero(uniform.data(), uniform.size());
}

PublisherKey::~PublisherKey() {
  sodium_munlock(logarithms_.data(), logarithms_.size() * sizeof(Scalar));  // Wipes first.
}

Bytes PublisherKey::generators() const {
  Bytes generators;
  for (const Scalar& logarithm : logarithms_) append(generators, group_.secret_base_power(logarithm));
  return generators;
}

Bytes PublisherKey::hash(const WordView& block) const {
  Scalar exponent = secret_dot_product(logarithms_, block);
  Bytes power = group_.secret_base_power(exponent);
  sodium_memzero(&exponent, sizeof exponent);
  return power;
}

}  // namespace freshet
