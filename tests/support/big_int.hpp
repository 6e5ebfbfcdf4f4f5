// GMP as the oracle for GF(q) and GF(p).
#pragma once

#include <gmpxx.h>

#include "core/field/scalar.hpp"
#include "core/util/bytes.hpp"

namespace freshet::test {

inline mpz_class big(ByteView little_endian) {
  mpz_class value;
  mpz_import(value.get_mpz_t(), little_endian.size(), -1, 1, 0, 0, little_endian.data());
  return value;
}

inline mpz_class big(const Scalar& value) { return big(std::bit_cast<Digest>(value)); }

inline mpz_class modulo(const mpz_class& value, const mpz_class& modulus) {
  mpz_class rest;
  mpz_mod(rest.get_mpz_t(), value.get_mpz_t(), modulus.get_mpz_t());
  return rest;
}

inline mpz_class big_q() {
  return (mpz_class(1) << 252) + mpz_class("27742317777372353535851937790883648493");
}
inline mpz_class big_p() { return (mpz_class(1) << 255) - 19; }

// As text, which GoogleTest can print.
inline std::string mod_q(const mpz_class& value) { return modulo(value, big_q()).get_str(16); }
inline std::string digits(const Scalar& value) { return big(value).get_str(16); }

}  // namespace freshet::test
