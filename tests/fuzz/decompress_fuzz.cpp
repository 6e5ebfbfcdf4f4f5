// Compressed files from anyone. The first byte picks a codec and one of three ways in: a whole file, which
// tries the container; one chunk's encoding, which goes to the decoder with no checksum in the way; or a
// chunk to encode.
#include "tests/fuzz/target.hpp"
#include "tools/research/compress/cpu_codecs.hpp"
#include "tools/research/compress/files.hpp"
#include "tools/research/compress/sample.hpp"

namespace freshet::fuzz {
namespace {

using compress::kChunkBytes;
using compress::kCodecs;

enum class WayIn { kFile, kEncoding, kChunk };
constexpr std::size_t kWaysIn = 3;

Bytes encode_chunk(compress::Codec codec, ByteView chunk) {
  Bytes stored(chunk.size() + compress::kEncoderSlack);
  const std::size_t size = compress::twin_of(codec).encode(chunk, stored.data());
  require(size <= chunk.size(), "no chunk grows");
  return {stored.data(), stored.data() + size};  // A copy, so that reading past it is caught.
}

void check_chunk_survives(compress::Codec codec, ByteView chunk) {
  const Bytes stored = encode_chunk(codec, chunk);
  Bytes back(chunk.size());
  require(stored.size() == chunk.size() ||
              (compress::twin_of(codec).decode(stored, back) && std::ranges::equal(back, chunk)),
          "what is encoded decodes to itself");
}

// Two bytes give the chunk's length, less one.
void fuzz_chunk_encoding(compress::Codec codec, ByteView input) {
  if (input.size() < 3) return;
  Bytes chunk(compress::load_u16(input.data()) + 1);
  if (compress::twin_of(codec).decode(input.subspan(2), chunk)) check_chunk_survives(codec, chunk);
}

void fuzz_compressed_file(ByteView file) {
  const auto engine = compress::make_cpu_engine();
  const auto streamed = unless_refused<InvalidData>([&] {
    Bytes plain;
    ByteView rest = file;
    const auto read = [&](MutableBytes out) {
      const std::size_t size = std::min(out.size(), rest.size());
      std::copy_n(rest.begin(), size, out.begin());
      rest = rest.subspan(size);
      return size;
    };
    decompress_stream(*engine, read, [&](ByteView bytes) { append(plain, bytes); });
    return plain;
  });
  const auto in_memory = unless_refused<InvalidData>([&] {
    Bytes plain(streamed ? streamed->size() : kChunkBytes);
    plain.resize(decompress_memory(*engine, file, plain));
    return plain;
  });
  require(streamed == in_memory, "a file reads the same from a stream and from memory");
}

void fuzz_decompress(ByteView input) {
  if (input.size() < 2) return;
  const compress::Codec codec = kCodecs[input[0] % kCodecs.size()].codec;
  const ByteView rest = input.subspan(1);
  switch (static_cast<WayIn>(input[0] / kCodecs.size() % kWaysIn)) {
    case WayIn::kFile:
      return fuzz_compressed_file(rest);
    case WayIn::kEncoding:
      return fuzz_chunk_encoding(codec, rest);
    case WayIn::kChunk:
      return check_chunk_survives(codec, rest.first(std::min<std::size_t>(rest.size(), kChunkBytes)));
  }
}

std::vector<Bytes> compressed_inputs() {
  compress::SampleMaker samples(1);
  std::vector<Bytes> inputs;
  for (std::size_t i = 0; i < kCodecs.size(); ++i) {
    const auto start = [&](WayIn way) -> Bytes& {
      return inputs.emplace_back(
          1, static_cast<std::uint8_t>(static_cast<std::size_t>(way) * kCodecs.size() + i));
    };
    // The longer chunk has two segments of LZW.
    for (const Bytes& chunk : {samples.table(600), samples.log(12000), Bytes(kChunkBytes, 7)}) {
      Bytes& encoding = start(WayIn::kEncoding);
      encoding.resize(3);
      compress::store_u16(&encoding[1], static_cast<std::uint32_t>(chunk.size() - 1));
      append(encoding, encode_chunk(kCodecs[i].codec, chunk));
    }
    append(start(WayIn::kChunk), samples.mix(1000, 200));
    const Bytes plain(kChunkBytes + 100, 7);
    Bytes file(compress::compressed_bound(plain.size()));
    file.resize(compress_memory(*compress::make_cpu_engine(), kCodecs[i].codec, plain, file));
    append(start(WayIn::kFile), file);
  }
  return inputs;
}

}  // namespace

const Target kDecompress{"decompress", fuzz_decompress, compressed_inputs};

}  // namespace freshet::fuzz
