// Owners of OpenSSL's objects.
#pragma once

#include <openssl/bn.h>

#include "core/util/bytes.hpp"
#include "daemon/base/openssl_ptr.hpp"

namespace freshet::crypt {

// For a call that fails only when memory runs out.
template <auto Free, class Object>
OpensslPtr<Object, Free> own(Object* object) {
  if (object == nullptr) throw std::bad_alloc();
  return OpensslPtr<Object, Free>(object);
}

// For a call that nothing the user gives can fail.
inline void must(int status) { require(status > 0, "a call to OpenSSL failed"); }

using Number = OpensslPtr<BIGNUM, BN_clear_free>;

// From and to big-endian bytes.
inline Number to_number(ByteView bytes = {}) {
  return own<BN_clear_free>(BN_bin2bn(bytes.data(), static_cast<int>(bytes.size()), nullptr));
}

inline Bytes to_bytes(const Number& number) {
  Bytes bytes(BN_num_bytes(number.get()));
  BN_bn2bin(number.get(), bytes.data());
  return bytes;
}

inline Number plus(const Number& number, int term) {
  Number sum = own<BN_clear_free>(BN_dup(number.get()));
  must(term < 0 ? BN_sub_word(sum.get(), -term) : BN_add_word(sum.get(), term));
  return sum;
}

}  // namespace freshet::crypt
