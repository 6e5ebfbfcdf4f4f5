// The papers' groups: the subgroup of order q in Z_p*. An element is its residue, little-endian and as long
// as p. Anyone can repeat the search for the p of B bits, which follows FIPS 186-4, A.1.1.2:
//
//   for i = 0, 1, 2, ...:
//     x = the first B / 8 bytes of SHAKE256("freshet/v1/prime/modp<B>/<i>"), little-endian, with bit B - 1
//     set p = x - (x mod 2q) + 1, until that is prime
#pragma once

#include "core/group/group.hpp"

namespace freshet {

class ModpGroup : public Group {
 public:
  // p, in the encoding of an element.
  [[nodiscard]] virtual ByteView modulus() const = 0;

  // The product of residues[i]^(2^(bits * i)), by Horner's rule. They are below p, and end to end.
  [[nodiscard]] virtual Bytes join_windows(ByteView residues, unsigned bits) const = 0;

  // Throws InvalidData unless `residues` are whole, and each is from 1 to p - 1.
  virtual void validate_residues(ByteView residues) const = 0;
};

const ModpGroup& modp1024();
const ModpGroup& modp2048();

}  // namespace freshet
