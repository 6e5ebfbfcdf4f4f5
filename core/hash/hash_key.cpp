#include "core/hash/hash_key.hpp"

#include <future>

#include "core/digest/sha256.hpp"

namespace freshet {
namespace {

constexpr std::size_t kMinGeneratorsPerThread = 128;
constexpr const char* kNotAnElement = "a generator is not an element of the group";

// Deriving or validating a generator of Z_p* is a whole exponentiation, and a fetch waits for all of them.
// Calls visit(first, end) for ranges that cover them.
template <class Visit>
void share_among_threads(std::size_t count, const Visit& visit) {
  const std::size_t threads =
      std::max<std::size_t>(1, std::min<std::size_t>(usable_cores(), count / kMinGeneratorsPerThread));
  const auto visit_share = [&](std::size_t share) {
    visit(count * share / threads, count * (share + 1) / threads);
  };
  std::vector<std::future<void>> others;
  for (std::size_t share = 1; share < threads; ++share) {
    others.push_back(std::async(std::launch::async, visit_share, share));
  }
  visit_share(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace

HashKey::HashKey(Trusted, const Group& group, Bytes generators)
    : group_(group),
      generators_(std::move(generators)),
      fingerprint_(sha256_of_parts({bytes_of(group.name()), generators_})) {
  validate(!generators_.empty() && generators_.size() % group.element_bytes() == 0,
           "the generators are cut short");
}

HashKey::HashKey(const Group& group, Bytes generators) : HashKey(Trusted{}, group, std::move(generators)) {
  const std::size_t size = group.element_bytes();
  const Bytes identity = group.identity();
  const ByteView all = generators_;
  for (std::size_t at = 0; at < all.size(); at += size) {
    validate(!std::ranges::equal(all.subspan(at, size), identity), "a generator is the identity");
  }
  if (group.precompute_validates()) {
    try {
      tables_ = group.precompute(all);
    } catch (const InvalidData&) {
      throw InvalidData(kNotAnElement);
    }
    return;
  }
  share_among_threads(words(), [&](std::size_t first, std::size_t end) {
    validate(group.are_elements(all.subspan(first * size, (end - first) * size)), kNotAnElement);
  });
}

std::shared_ptr<const HashKey> HashKey::derive_public(const Group& group, std::size_t words) {
  Bytes generators(words * group.element_bytes());
  share_among_threads(words, [&](std::size_t first, std::size_t end) {
    for (std::size_t index = first; index < end; ++index) {
      const std::string label =
          "freshet/v1/generator/" + std::string(group.name()) + "/" + std::to_string(index);
      std::ranges::copy(group.hash_to_element(bytes_of(label)), &generators[index * group.element_bytes()]);
    }
  });
  return std::shared_ptr<const HashKey>(new HashKey(Trusted{}, group, std::move(generators)));
}

Bytes HashKey::hash(const WordView& block) const {
  std::call_once(tables_built_, [this] {
    if (!tables_) tables_ = group_.precompute(generators_);
  });
  std::vector<Scalar> exponents(block.size());
  for (std::size_t i = 0; i < block.size(); ++i) exponents[i] = block[i];
  return tables_->vartime_multi_exp(exponents);
}

}  // namespace freshet
