#include "core/group/modp.hpp"

#include <mutex>

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "core/group/multi_exp.hpp"
#include "core/group/residues.hpp"

namespace freshet {
namespace {

// Most significant digit first. The searches of modp.hpp end at i = 70 and i = 347.
constexpr std::string_view kPrime1024 =
    "c11c83fb5318972d717635e595105e24b37e88078b559dd8aa0bcbb8b6d06b2b"
    "7bf468da3f8afaf52ac2d3245ba41ba8dec87ef3e1828bf10ff734a4ba522dcb"
    "7556171de3c4fea890a98ae3926cb6cab6ca05836a378c5ed10ede80f4b7de36"
    "77f7b3ba064d68dd7286c0b185577327df02ea1e79aee2c5ed3ad9793457d61b";
constexpr std::string_view kPrime2048 =
    "f279b5479d2c07d6f957f1ed3abb8d735411df83e44e0d590aa90f89d49c6dcc"
    "989cc979dabb66b97094cb5b85bd31e2e17dea46a7acf8117b31a433a2f828fa"
    "858b3297549a6eeed8316f41432ade2111f349bd841761c6d3fe8ce1f2dca6ba"
    "b0ce73271fa0b7df65065d883a5b4fd21d2a416ee32be6c28976f997671c0eb5"
    "2fbdd551daece2a33ba39b062548807a68229611ad315617c564c3ad8eec18ab"
    "519f6e1cbb68ddced6f8b5d986d398484cb5a887b6fbe4fe9213102d67a2bf76"
    "191de9593d13074d85acc7e3de951a7efd22be0ffc242d494708945942f0d6ab"
    "f40149ecfecf78437c78f540812d113641b2d9c359b487f5eacdd6c2ae5f71d9";

// With this many bytes beyond p's, a hash modulo p is within 2^-128 of uniform.
constexpr std::size_t kSurplusHashBytes = 16;
constexpr std::size_t kMinStrongBytes = 2048 / 8;  // NIST SP 800-131A.

Bytes little_endian(std::string_view hex) {
  Bytes bytes = from_hex(hex);
  std::ranges::reverse(bytes);
  return bytes;
}

Natural natural(const Scalar& value) {
  return Natural({reinterpret_cast<const std::uint8_t*>(value.limb), sizeof value.limb});
}

Bytes shake256(ByteView message, std::size_t size) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  Bytes output(size);
  require(context && EVP_DigestInit_ex(context.get(), EVP_shake256(), nullptr) == 1 &&
              EVP_DigestUpdate(context.get(), message.data(), message.size()) == 1 &&
              EVP_DigestFinalXOF(context.get(), output.data(), size) == 1,
          "OpenSSL computes SHAKE256");
  return output;
}

class ModpBases final : public FixedBases {
 public:
  ModpBases(const Residues& residues, std::span<const Natural> bases)
      : residues_(residues), table_(residues, bases) {}

  [[nodiscard]] Bytes vartime_multi_exp(std::span<const Scalar> exponents) const override {
    return residues_.encode(table_.power(exponents));
  }

 private:
  Residues residues_;
  multi_exp::FixedBaseTable<Residues> table_;
};

class Subgroup final : public ModpGroup {
 public:
  Subgroup(GroupId id, std::string_view name, std::string_view prime)
      : id_(id), name_(name), modulus_(little_endian(prime)) {}

  [[nodiscard]] GroupId id() const override { return id_; }
  [[nodiscard]] std::string_view name() const override { return name_; }
  [[nodiscard]] bool is_weak() const override { return modulus_.size() < kMinStrongBytes; }
  [[nodiscard]] std::size_t element_bytes() const override { return modulus_.size(); }
  [[nodiscard]] ByteView modulus() const override { return modulus_; }

  [[nodiscard]] Bytes identity() const override {
    Bytes one(element_bytes());
    one.front() = 1;
    return one;
  }

  [[nodiscard]] bool is_element(ByteView encoding) const override {
    return is_residue(encoding) && residues_.vartime_power(encoding, order_) == identity();
  }

  [[nodiscard]] Bytes hash_to_element(ByteView message) const override {
    return residues_.vartime_power(shake256(message, element_bytes() + kSurplusHashBytes), cofactor_);
  }

  // Adding q changes no power, and gives every exponent the same number of bytes.
  [[nodiscard]] Bytes secret_base_power(const Scalar& exponent) const override {
    std::call_once(base_derived_,
                   [this] { base_ = hash_to_element(bytes_of("freshet/v1/base/" + std::string(name_))); });
    const Scalar q = Scalar::modulus();
    Scalar padded{};
    std::uint8_t carry = 0;
    for (int i = 0; i < 4; ++i) padded.limb[i] = add_carry(exponent.limb[i], q.limb[i], carry);
    const Natural secret = natural(padded);
    OPENSSL_cleanse(&padded, sizeof padded);
    return residues_.secret_power(base_, secret);
  }

  [[nodiscard]] Bytes vartime_multi_exp(ByteView bases, std::span<const Scalar> exponents) const override {
    return residues_.encode(multi_exp::variable_base<Residues>(residues_, decode_all(bases), exponents));
  }

  [[nodiscard]] std::unique_ptr<FixedBases> precompute(ByteView bases) const override {
    return std::make_unique<ModpBases>(residues_, decode_all(bases));
  }

  [[nodiscard]] Bytes join_windows(ByteView residues, unsigned bits) const override {
    const std::vector<Natural> windows = decode_all(residues);
    Natural total = windows.back();
    for (std::size_t window = windows.size() - 1; window-- > 0;) {
      for (unsigned i = 0; i < bits; ++i) total = residues_.square(std::move(total));
      total = residues_.multiply(std::move(total), windows[window]);
    }
    return residues_.encode(std::move(total));
  }

  void validate_residues(ByteView residues) const override {
    validate(residues.size() % element_bytes() == 0, "an element of Z_p* is cut short");
    for (std::size_t at = 0; at < residues.size(); at += element_bytes()) {
      validate(is_residue(residues.subspan(at, element_bytes())), "not an element of Z_p*");
    }
  }

 private:
  [[nodiscard]] bool is_residue(ByteView encoding) const {
    return encoding.size() == element_bytes() && !is_all_zero(encoding) &&
           std::lexicographical_compare(encoding.rbegin(), encoding.rend(), modulus_.rbegin(),
                                        modulus_.rend());
  }

  [[nodiscard]] std::vector<Natural> decode_all(ByteView encodings) const {
    validate_residues(encodings);
    std::vector<Natural> elements;
    elements.reserve(encodings.size() / element_bytes());
    for (std::size_t at = 0; at < encodings.size(); at += element_bytes()) {
      elements.push_back(residues_.decode(encodings.subspan(at, element_bytes())));
    }
    return elements;
  }

  GroupId id_;
  std::string_view name_;
  Bytes modulus_;
  Residues residues_{modulus_};
  Natural order_ = natural(Scalar::modulus());
  Natural cofactor_ = residues_.cofactor(order_);
  mutable std::once_flag base_derived_;  // On first use: every run lists the groups, and few need this.
  mutable Bytes base_;
};

}  // namespace

const ModpGroup& modp1024() {
  static const Subgroup group(GroupId::kModp1024, "modp1024", kPrime1024);
  return group;
}

const ModpGroup& modp2048() {
  static const Subgroup group(GroupId::kModp2048, "modp2048", kPrime2048);
  return group;
}

}  // namespace freshet
