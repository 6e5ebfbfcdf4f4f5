#include "core/hash/hash_key.hpp"

#include "core/digest/sha256.hpp"

namespace freshet {

HashKey::HashKey(const Group& group, Bytes generators)
    : group_(group),
      generators_(std::move(generators)),
      fingerprint_(sha256_of_parts({bytes_of(group.name()), generators_})) {
  const std::size_t size = group.element_bytes();
  validate(!generators_.empty() && generators_.size() % size == 0, "the generators are cut short");
  const Bytes identity = group.identity();
  for (std::size_t at = 0; at < generators_.size(); at += size) {
    const ByteView generator = ByteView(generators_).subspan(at, size);
    validate(group.is_element(generator), "a generator is not an element of the group");
    validate(!std::ranges::equal(generator, identity), "a generator is the identity");
  }
}

std::shared_ptr<const HashKey> HashKey::derive_public(const Group& group, std::size_t words) {
  Bytes generators;
  for (std::size_t index = 0; index < words; ++index) {
    const std::string label =
        "freshet/v1/generator/" + std::string(group.name()) + "/" + std::to_string(index);
    append(generators, group.hash_to_element(bytes_of(label)));
  }
  return std::make_shared<const HashKey>(group, std::move(generators));
}

Bytes HashKey::hash(const WordView& block) const {
  std::call_once(tables_built_, [this] { tables_ = group_.precompute(generators_); });
  std::vector<Scalar> exponents(block.size());
  for (std::size_t i = 0; i < block.size(); ++i) exponents[i] = block[i];
  return tables_->vartime_multi_exp(exponents);
}

}  // namespace freshet
