// The CPU twins and the checksum, against references.
#include <queue>

#include <gtest/gtest.h>

#include "tests/research/compress/chunks.hpp"
#include "tests/research/compress/reference.hpp"
#include "tools/research/compress/container.hpp"
#include "tools/research/compress/crc32c.hpp"

namespace freshet::compress {
namespace {

std::optional<Bytes> reference_decoding(Codec codec, const Bytes& stored, std::size_t size) {
  try {
    if (codec == Codec::kHuffman) return reference::decode_huffman(stored, size);
    if (codec == Codec::kLzw) return reference::decode_lzw(stored, size);
    return reference::decode_sequences(stored, size, codec == Codec::kLz77);
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

TEST(Crc32c, GivesTheKnownAnswers) {
  EXPECT_EQ(crc32c(bytes_of("123456789")), 0xe3069283);
  EXPECT_EQ(crc32c(Bytes(32, 0)), 0x8a9136aa);  // RFC 3720, B.4.
}

TEST(Crc32c, MatchesBitwiseDivisionInAnyTwoParts) {
  Rng rng(1);
  for (const std::size_t size : {0, 1, 7, 8, 9, 6143, 6144, 6145, 40000}) {
    const Bytes bytes = rng.bytes(size);
    for (const Isa isa : {Isa::kPortable, best_isa()}) {
      for (const std::size_t cut : {std::size_t{0}, rng.below(size + 1)}) {
        const std::uint32_t before = crc32c(ByteView(bytes).first(cut), 0, isa);
        EXPECT_EQ(crc32c(ByteView(bytes).subspan(cut), before, isa), reference::crc32c(bytes)) << size;
      }
    }
  }
}

TEST(Twins, EncodeWorkedExamples) {
  // Literals "abc"; 2 literals and a run of 5; 1 literal and a run of 3 + 15 + 1.
  EXPECT_EQ(to_hex(encoding_of(Codec::kRle, bytes_of("abbbbbbcccccccccccccccccccc"))),
            "0200010061626322f10100");
  // Literals "abcx"; 3 literals and a match of 4 + 8 at distance 3.
  EXPECT_EQ(to_hex(encoding_of(Codec::kLz77, bytes_of("abcabcabcabcabcx"))), "0100000061626378830300");
  // 9 bits each of 97, 98, 256 (ab) and 258 (aba).
  EXPECT_EQ(to_hex(encoding_of(Codec::kLzw, bytes_of("abababa"))), "61c4001408");
}

TEST(Twins, WriteWhatTheyAndTheReferenceRead) {
  const std::vector<Bytes> chunks = tricky_chunks(100);
  for (const auto& [name, codec] : kCodecs) {
    std::size_t shrunk = 0;
    for (const Bytes& chunk : chunks) {
      const Bytes stored = encoding_of(codec, chunk);
      ASSERT_LE(stored.size(), chunk.size());
      if (stored.size() == chunk.size()) continue;
      ++shrunk;
      ASSERT_TRUE(decoding_of(codec, stored, chunk.size()) == chunk) << name << " " << chunk.size();
      ASSERT_TRUE(reference_decoding(codec, stored, chunk.size()) == chunk) << name << " " << chunk.size();
    }
    EXPECT_GT(shrunk, chunks.size() / 2) << name;
  }
}

TEST(Twins, JudgeDamageAsTheReferenceDoes) {
  constexpr int kTrials = 500;
  for (const auto& [name, codec] : kCodecs) {
    Rng rng(3);
    int refused = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      const auto [stored, size] = damaged_chunk(codec, rng);
      const std::optional<Bytes> plain = decoding_of(codec, stored, size);
      ASSERT_TRUE(plain == reference_decoding(codec, stored, size)) << name << " " << trial;
      refused += plain ? 0 : 1;
    }
    EXPECT_GT(refused, kTrials / 5) << name;
    EXPECT_LT(refused, kTrials) << name;
  }
}

std::size_t bits_of_unlimited_huffman_code(ByteView chunk) {
  std::array<std::size_t, 256> counts{};
  for (const std::uint8_t symbol : chunk) ++counts[symbol];
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> weights;
  for (const std::size_t count : counts) {
    if (count != 0) weights.push(count);
  }
  std::size_t bits = 0;
  while (weights.size() > 1) {
    std::size_t joined = weights.top();
    weights.pop();
    joined += weights.top();
    weights.pop();
    weights.push(joined);
    bits += joined;
  }
  return std::max(bits, chunk.size());
}

TEST(Twins, LoseLittleByLimitingHuffmanCodes) {
  constexpr std::size_t kMaxOverhead = 192 + 4 * 32;
  for (const Bytes& chunk : tricky_chunks(30)) {
    const std::size_t best = bits_of_unlimited_huffman_code(chunk) / 8;
    EXPECT_LE(encoding_of(Codec::kHuffman, chunk).size(), best + best / 25 + kMaxOverhead);
  }
}

}  // namespace
}  // namespace freshet::compress
