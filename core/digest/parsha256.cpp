#include "core/digest/parsha256.hpp"

#include "core/digest/sha256_compress.hpp"
#include "core/digest/sha256_rows.hpp"

namespace freshet {
namespace {

Digest big_endian_iv() {
  Digest iv{};
  for (std::size_t i = 0; i < 8; ++i) {
    store_le(&iv[4 * i], __builtin_bswap32(sha256_core::initial_state().word[i]));
  }
  return iv;
}

// The lanes' values, and the message that they consume front to back.
class Tree {
 public:
  Tree(ByteView message, const ParshaShape& shape, Isa isa)
      : message_(message),
        leaf_bytes_(shape.leaf_bytes),
        compress_(pick_compress_row(isa)),
        values_(std::max<std::size_t>(1, 2 * shape.inner_lanes) * kPieceBytes),
        next_(values_.size()) {}

  // The first `inner` lanes join their children; the `leaves` after them start afresh.
  void round(std::size_t inner, std::size_t leaves) {
    inner_steps(inner);
    leaf_steps(inner, leaves);
    values_.swap(next_);
  }

  void fold(std::size_t live) {
    for (; live > 1; live = (live + 1) / 2) {
      inner_steps(live / 2);
      if (live % 2 != 0) {
        std::memcpy(&next_[live / 2 * kPieceBytes], &values_[(live - 1) * kPieceBytes], kPieceBytes);
      }
      values_.swap(next_);
    }
  }

  [[nodiscard]] Digest finish() const {
    std::array<std::uint8_t, 2 * kPieceBytes> block{};
    store_le(&block[block.size() - 8], __builtin_bswap64(8 * message_.size()));
    Digest digest{};
    compress_({{values_.data(), 0}, {block.data(), 0}, {&block[kPieceBytes], 0}, 1}, digest.data());
    return digest;
  }

  [[nodiscard]] std::size_t consumed() const { return consumed_; }

 private:
  // Valid until the next call. Past its end the message reads as zeros.
  const std::uint8_t* take(std::size_t count) {
    const ByteView rest = message_.subspan(std::min(consumed_, message_.size()));
    consumed_ += count;
    if (count <= rest.size()) return rest.data();
    padded_.assign(count, 0);
    std::ranges::copy(rest, padded_.begin());
    return padded_.data();
  }

  void inner_steps(std::size_t lanes) {
    if (lanes == 0) return;
    const Pieces left{values_.data(), 2 * kPieceBytes};
    const Pieces right{values_.data() + kPieceBytes, 2 * kPieceBytes};
    compress_({left, right, {take(lanes * kPieceBytes), kPieceBytes}, lanes}, next_.data());
  }

  void leaf_steps(std::size_t first_lane, std::size_t lanes) {
    if (lanes == 0) return;
    const std::uint8_t* bytes = take(lanes * leaf_bytes_);
    const Pieces back = with_iv({bytes + 2 * kPieceBytes, leaf_bytes_}, lanes);
    compress_({{bytes, leaf_bytes_}, {bytes + kPieceBytes, leaf_bytes_}, back, lanes},
              &next_[first_lane * kPieceBytes]);
  }

  // A leaf's last piece: what is left of its message bytes, then the IV.
  Pieces with_iv(Pieces tails, std::size_t lanes) {
    const std::size_t tail_bytes = leaf_bytes_ - 2 * kPieceBytes;
    if (tail_bytes == kPieceBytes) return tails;
    static const Digest iv = big_endian_iv();
    last_pieces_.resize(lanes * kPieceBytes);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      std::uint8_t* after_tail = std::copy_n(tails[lane], tail_bytes, &last_pieces_[lane * kPieceBytes]);
      std::copy_n(iv.begin(), kPieceBytes - tail_bytes, after_tail);
    }
    return {last_pieces_.data(), kPieceBytes};
  }

  ByteView message_;
  std::size_t leaf_bytes_;
  CompressRow compress_;
  std::size_t consumed_ = 0;
  Bytes values_;
  Bytes next_;
  Bytes padded_;
  Bytes last_pieces_;
};

}  // namespace

void check_parsha_params(ParshaParams params) {
  if (params.max_height == 0) throw Error("PARSHA-256 has no tree of height 0; use a T of 1 or more");
  if (params.iv_bits != 0 && params.iv_bits != 128 && params.iv_bits != 256) {
    throw Error("PARSHA-256 has no IV of " + std::to_string(params.iv_bits) +
                " bits; use an l of 0, 128 or 256");
  }
}

Digest parsha256(ByteView message, ParshaParams params, Isa isa) {
  check_parsha_params(params);
  const ParshaShape shape = ParshaShape::of(message.size(), params);
  Tree tree(message, shape, isa);
  if (shape.height == 0) {
    tree.round(0, 1);
  } else {
    const std::size_t inner = shape.inner_lanes;
    tree.round(0, 2 * inner);
    for (std::uint64_t i = 0; i < shape.full_rounds; ++i) tree.round(inner, inner);
    tree.round(inner, shape.last_leaves);
    tree.fold(inner + shape.last_leaves);
  }
  require(tree.consumed() == shape.padded_bytes, "PARSHA-256 uses up the padded message exactly");
  return tree.finish();
}

}  // namespace freshet
