#include "core/group/residues.hpp"

#include <new>

namespace freshet {
namespace {

// With an odd modulus, OpenSSL's arithmetic fails only for want of memory.
template <class Result>
Result checked(Result result) {
  if (!result) throw std::bad_alloc();
  return result;
}

BN_CTX* scratch() {
  thread_local const std::unique_ptr<BN_CTX, void (*)(BN_CTX*)> context(checked(BN_CTX_new()), BN_CTX_free);
  return context.get();
}

}  // namespace

Natural::Natural() : value_(checked(BN_new()), BN_clear_free) {}

Natural::Natural(ByteView little_endian)
    : value_(checked(BN_lebin2bn(little_endian.data(), static_cast<int>(little_endian.size()), nullptr)),
             BN_clear_free) {}

Natural::Natural(const Natural& other) : value_(checked(BN_dup(other.get())), BN_clear_free) {}

Residues::Residues(ByteView modulus)
    : modulus_(modulus), montgomery_(checked(BN_MONT_CTX_new()), BN_MONT_CTX_free) {
  checked(BN_MONT_CTX_set(montgomery_.get(), modulus_.get(), scratch()));
  one_ = decode(Bytes{1});
}

Natural Residues::decode(ByteView residue) const {
  Natural element(residue);
  checked(BN_to_montgomery(element.get(), element.get(), montgomery_.get(), scratch()));
  return element;
}

Bytes Residues::encode(Element element) const {
  checked(BN_from_montgomery(element.get(), element.get(), montgomery_.get(), scratch()));
  return to_bytes(element);
}

Natural Residues::multiply(Element a, const Element& b) const {
  checked(BN_mod_mul_montgomery(a.get(), a.get(), b.get(), montgomery_.get(), scratch()));
  return a;
}

Natural Residues::square(Element a) const {
  checked(BN_mod_mul_montgomery(a.get(), a.get(), a.get(), montgomery_.get(), scratch()));
  return a;
}

Bytes Residues::vartime_power(ByteView base, const Natural& exponent) const {
  Natural power;
  checked(BN_mod_exp_mont(power.get(), Natural(base).get(), exponent.get(), modulus_.get(), scratch(),
                          montgomery_.get()));
  return to_bytes(power);
}

Bytes Residues::secret_power(ByteView base, const Natural& exponent) const {
  Natural power;
  checked(BN_mod_exp_mont_consttime(power.get(), Natural(base).get(), exponent.get(), modulus_.get(),
                                    scratch(), montgomery_.get()));
  return to_bytes(power);
}

// The remainder of the modulus itself is 1.
Natural Residues::cofactor(const Natural& order) const {
  Natural quotient;
  checked(BN_div(quotient.get(), nullptr, modulus_.get(), order.get(), scratch()));
  return quotient;
}

Bytes Residues::to_bytes(const Natural& plain) const {
  Bytes bytes(BN_num_bytes(modulus_.get()));
  BN_bn2lebinpad(plain.get(), bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

}  // namespace freshet
