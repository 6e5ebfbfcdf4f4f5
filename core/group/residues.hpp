// Arithmetic modulo one odd number, on OpenSSL's Montgomery product: the Ops of multi_exp.hpp for Z_p*.
#pragma once

#include <memory>

#include <openssl/bn.h>

#include "core/util/bytes.hpp"

namespace freshet {

// A BIGNUM with value semantics. Wiped when destroyed, since some hold secret exponents.
class Natural {
 public:
  Natural();
  explicit Natural(ByteView little_endian);
  Natural(const Natural& other);
  Natural(Natural&&) = default;
  Natural& operator=(const Natural& other) { return *this = Natural(other); }
  Natural& operator=(Natural&&) = default;
  ~Natural() = default;

  [[nodiscard]] BIGNUM* get() { return value_.get(); }
  [[nodiscard]] const BIGNUM* get() const { return value_.get(); }

 private:
  std::unique_ptr<BIGNUM, void (*)(BIGNUM*)> value_;
};

// Thread-safe. Copies share their precomputation.
class Residues {
 public:
  // In Montgomery form.
  using Element = Natural;
  using Base = Natural;
  static constexpr bool kCheapInverse = false;

  explicit Residues(ByteView modulus);

  [[nodiscard]] Element decode(ByteView residue) const;  // Which is below the modulus.
  [[nodiscard]] Bytes encode(Element element) const;

  [[nodiscard]] Element identity() const { return one_; }
  [[nodiscard]] Element multiply(Element a, const Element& b) const;
  [[nodiscard]] Element square(Element a) const;
  static std::vector<Base> to_bases(std::span<const Element> elements) {
    return {elements.begin(), elements.end()};
  }

  // These take and give plain numbers. A base may exceed the modulus.
  [[nodiscard]] Bytes vartime_power(ByteView base, const Natural& exponent) const;
  // The time depends only on how many bytes of the exponent are in use.
  [[nodiscard]] Bytes secret_power(ByteView base, const Natural& exponent) const;
  // (modulus - 1) / order
  [[nodiscard]] Natural cofactor(const Natural& order) const;

 private:
  [[nodiscard]] Bytes to_bytes(const Natural& plain) const;

  Natural modulus_;
  std::shared_ptr<BN_MONT_CTX> montgomery_;
  Element one_;
};

}  // namespace freshet
