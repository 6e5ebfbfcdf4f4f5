#pragma once

#include <memory>
#include <mutex>

#include "core/coding/words.hpp"
#include "core/group/group.hpp"

namespace freshet {

// The generators g_k of the homomorphic hash h(b) = product of g_k^(b_k): one for each word of a block.
// Thread-safe.
class HashKey {
 public:
  // Throws InvalidData unless every generator is an element other than the identity.
  HashKey(const Group& group, Bytes generators);

  // Generators that every peer derives alike, and whose logarithms nobody knows.
  static std::shared_ptr<const HashKey> derive_public(const Group& group, std::size_t words);

  [[nodiscard]] const Group& group() const { return group_; }
  [[nodiscard]] ByteView generators() const { return generators_; }
  [[nodiscard]] std::size_t words() const { return generators_.size() / group_.element_bytes(); }
  // Equal for equal keys: what a backend files its tables under.
  [[nodiscard]] const Digest& fingerprint() const { return fingerprint_; }

  // On this core. The words are below q. The first call may have to prepare the generators.
  [[nodiscard]] Bytes hash(const WordView& block) const;

 private:
  struct Trusted {};
  HashKey(Trusted, const Group& group, Bytes generators);

  const Group& group_;
  Bytes generators_;
  Digest fingerprint_;
  mutable std::once_flag tables_built_;
  mutable std::unique_ptr<FixedBases> tables_;
};

}  // namespace freshet
