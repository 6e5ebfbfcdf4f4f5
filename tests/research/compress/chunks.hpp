// Chunks that reach the codecs' corners, and damage to their encodings.
#pragma once

#include <optional>
#include <utility>

#include "tools/research/compress/cpu_codecs.hpp"
#include "tools/research/compress/sample.hpp"

namespace freshet::compress {

// Runs and repeats of every length and distance, over an alphabet of any size.
inline Bytes repetitive_bytes(std::size_t size, Rng& rng) {
  const std::uint64_t alphabet = 1 + rng.below(std::uint64_t{1} << rng.below(9));
  const auto magnitude = [&](unsigned bits) { return 1 + rng.below(std::uint64_t{1} << rng.below(bits)); };
  Bytes out;
  while (out.size() < size) {
    for (std::size_t n = magnitude(7); n > 0; --n)
      out.push_back(static_cast<std::uint8_t>(rng.below(alphabet)));
    const std::size_t distance = std::min<std::size_t>(magnitude(17), out.size());
    for (std::size_t n = magnitude(10); n > 0; --n) out.push_back(out[out.size() - distance]);
  }
  out.resize(size);
  return out;
}

// Counts that grow as Fibonacci's numbers make the deepest Huffman tree.
inline Bytes fibonacci_bytes(Rng& rng) {
  Bytes out;
  std::uint8_t symbol = 0;
  for (std::size_t count = 1, next = 1; out.size() + count <= kChunkBytes;
       count = std::exchange(next, count + next)) {
    out.insert(out.end(), count, symbol++);
  }
  return rng.sample(out, out.size());
}

inline std::vector<Bytes> tricky_chunks(std::size_t random_ones) {
  Rng rng(2);
  SampleMaker samples(2);
  std::vector<Bytes> chunks{samples.prose(kChunkBytes),     samples.log(kChunkBytes),
                            samples.table(kChunkBytes - 1), rng.bytes(kChunkBytes),
                            fibonacci_bytes(rng),           samples.mix(kChunkBytes, 3000),
                            Bytes(kChunkBytes, 0),          Bytes(kChunkBytes, 0xff)};
  Bytes& most_sequences = chunks.emplace_back(kChunkBytes);
  for (std::size_t i = 0; i < kChunkBytes; ++i) most_sequences[i] = static_cast<std::uint8_t>(i / 4);
  Bytes far_match = rng.bytes(kChunkBytes);
  std::fill(far_match.begin() + 40, far_match.end(), 1);
  std::copy_n(far_match.begin(), 40, far_match.end() - 40);
  chunks.push_back(far_match);
  for (const std::size_t size : {1, 2, 3, 4, 5, 8, 9, 12, 31, 32, 33, 320, 321, 4097})
    chunks.emplace_back(size, 'a');
  for (std::size_t i = 0; i < random_ones; ++i) {
    chunks.push_back(repetitive_bytes(1 + rng.below(std::uint64_t{kChunkBytes} >> rng.below(10)), rng));
  }
  return chunks;
}

// As long as the chunk, and meaningless, if that is to be stored raw.
inline Bytes encoding_of(Codec codec, ByteView chunk) {
  Bytes stored(chunk.size() + kEncoderSlack);
  const std::size_t size = twin_of(codec).encode(chunk, stored.data());
  return {stored.data(), stored.data() + size};
}

struct DamagedChunk {
  Bytes stored;  // Shorter than the chunk, and not empty.
  std::size_t plain_bytes;
};

inline DamagedChunk damaged_chunk(Codec codec, Rng& rng) {
  for (;;) {
    const Bytes chunk = repetitive_bytes(8 + rng.below(std::uint64_t{kChunkBytes - 8} >> rng.below(9)), rng);
    DamagedChunk damaged{encoding_of(codec, chunk), chunk.size()};
    Bytes& stored = damaged.stored;
    const std::size_t place =
        rng.below(rng.chance(0.3) ? std::min<std::size_t>(stored.size(), 200) : stored.size());
    switch (rng.below(8)) {
      case 0:
        stored.resize(1 + rng.below(stored.size() + 8));
        break;
      case 1:
        damaged.plain_bytes = 1 + rng.below(rng.chance(0.5) ? kChunkBytes : chunk.size() + 8);
        break;
      case 2:
        rng.fill(MutableBytes(stored).subspan(place));
        break;
      case 3:
        std::ranges::fill(MutableBytes(stored).subspan(place), rng.chance(0.5) ? 0 : 0xff);
        break;
      default:
        stored[place] ^= static_cast<std::uint8_t>(1U << rng.below(8));
    }
    stored.shrink_to_fit();
    if (stored.size() < damaged.plain_bytes && damaged.plain_bytes <= kChunkBytes) return damaged;
  }
}

inline std::optional<Bytes> decoding_of(Codec codec, ByteView stored, std::size_t plain_bytes) {
  Bytes plain(plain_bytes);
  return twin_of(codec).decode(stored, plain) ? std::optional(plain) : std::nullopt;
}

}  // namespace freshet::compress
