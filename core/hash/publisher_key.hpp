#pragma once

#include <vector>

#include "core/coding/words.hpp"
#include "core/group/group.hpp"

namespace freshet {

// Secret logarithms r_k of the generators g_k = g^(r_k). With them a block hash is a dot product and one
// exponentiation, both in constant time. They also allow forging packets, so they are never stored, and
// are wiped on destruction. Thread-safe.
class PublisherKey {
 public:
  PublisherKey(const Group& group, std::size_t words);
  PublisherKey(const PublisherKey&) = delete;
  PublisherKey& operator=(const PublisherKey&) = delete;
  ~PublisherKey();

  [[nodiscard]] Bytes generators() const;
  [[nodiscard]] Bytes hash(const WordView& block) const;

 private:
  const Group& group_;
  std::vector<Scalar> logarithms_;
};

}  // namespace freshet
