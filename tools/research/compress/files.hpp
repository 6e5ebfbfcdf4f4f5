// Whole compressed files, in memory or streamed. Decompressing throws InvalidData.
#pragma once

#include <functional>

#include "tools/research/compress/engine.hpp"

namespace freshet::compress {

// The room that compress_memory needs.
constexpr std::size_t compressed_bound(std::size_t plain_bytes) {
  return kFileHeaderBytes + records_bound(plain_bytes) + kRecordHeaderBytes;
}

// These return how many bytes they wrote.
std::size_t compress_memory(Engine& engine, Codec codec, ByteView plain, MutableBytes file);
std::size_t decompress_memory(Engine& engine, ByteView file, MutableBytes plain);

using Source = std::function<std::size_t(MutableBytes)>;  // Fills less than it is given only at the end.
using Sink = std::function<void(ByteView)>;

// These hold two of the engine's windows, however long the stream is.
void compress_stream(Engine& engine, Codec codec, const Source& read, const Sink& write);
void decompress_stream(Engine& engine, const Source& read, const Sink& write);

}  // namespace freshet::compress
