// The CPU twins, a chunk at a time.
//
// An encoder has room for plain.size() + kEncoderSlack bytes. It returns the length of the encoding, or
// plain.size() if that would be no shorter. A decoder returns false unless `stored` encodes exactly
// plain.size() bytes, and stays inside both whatever they hold. No chunk is empty.
#pragma once

#include "core/util/bytes.hpp"
#include "tools/research/compress/format.hpp"

namespace freshet::compress {

std::size_t encode_rle(ByteView plain, std::uint8_t* stored);
std::size_t encode_huffman(ByteView plain, std::uint8_t* stored);
std::size_t encode_lz77(ByteView plain, std::uint8_t* stored);
std::size_t encode_lzw(ByteView plain, std::uint8_t* stored);

bool decode_rle(ByteView stored, MutableBytes plain);
bool decode_huffman(ByteView stored, MutableBytes plain);
bool decode_lz77(ByteView stored, MutableBytes plain);
bool decode_lzw(ByteView stored, MutableBytes plain);

struct Twin {
  std::size_t (*encode)(ByteView plain, std::uint8_t* stored);
  bool (*decode)(ByteView stored, MutableBytes plain);
};

inline Twin twin_of(Codec codec) {
  switch (codec) {
    case Codec::kRle:
      return {encode_rle, decode_rle};
    case Codec::kHuffman:
      return {encode_huffman, decode_huffman};
    case Codec::kLz77:
      return {encode_lz77, decode_lz77};
    case Codec::kLzw:
      return {encode_lzw, decode_lzw};
  }
  throw std::logic_error("every codec has a twin");
}

}  // namespace freshet::compress
