// What surrounds the chunks: the file's header, the order of its records, and its end.
#pragma once

#include <optional>

#include "core/util/bytes.hpp"
#include "tools/research/compress/format.hpp"

namespace freshet::compress {

struct NamedCodec {
  std::string_view name;
  Codec codec;
};

inline constexpr std::array kCodecs{NamedCodec{"rle", Codec::kRle}, NamedCodec{"huffman", Codec::kHuffman},
                                    NamedCodec{"lz77", Codec::kLz77}, NamedCodec{"lzw", Codec::kLzw}};

// Follows a file's records as they are written or read. The end record holds a checksum of the header and
// of every record's checksum, so a record from another file is noticed too.
class Ledger {
 public:
  explicit Ledger(Codec codec);

  [[nodiscard]] Codec codec() const { return codec_; }
  [[nodiscard]] std::uint64_t chunks() const { return chunks_; }
  void add(std::uint32_t record_checksum);

  [[nodiscard]] std::array<std::uint8_t, kFileHeaderBytes> file_header() const;
  [[nodiscard]] std::array<std::uint8_t, kRecordHeaderBytes> end_record() const;

 private:
  Codec codec_;
  std::uint64_t chunks_ = 0;
  std::uint32_t checksum_;
};

// Completes a record whose stored bytes are in place, enters it in the ledger, and returns its length.
std::size_t seal_record(Ledger& ledger, std::uint32_t plain_bytes, std::uint32_t stored_bytes,
                        MutableBytes record);

// Its index and lengths are checked: 0 < stored_bytes <= plain_bytes <= kChunkBytes. Its checksum is not.
struct Record {
  std::uint64_t index;
  RecordHeader header;
  ByteView bytes;  // All of it, from the header to the padding.
};

// Cuts a file into records, reading only their headers. Every call may throw InvalidData.
class RecordReader {
 public:
  explicit RecordReader(ByteView file_header);

  [[nodiscard]] Codec codec() const { return ledger_.codec(); }

  // `bytes` must begin with what was unread.
  void feed(ByteView bytes) { unread_ = bytes; }
  [[nodiscard]] ByteView unread() const { return unread_; }

  // Empty at the end of the file, or when the next record is not all there or holds more than `room_bytes`.
  // Records follow each other in memory, and only a file's last is shorter than a chunk.
  std::optional<Record> next(std::size_t room_bytes);

  // For when there is no more to feed.
  void expect_end();

 private:
  enum class Awaiting { kRecord, kEndRecord, kNothing };

  void read_end_record();

  Ledger ledger_;
  ByteView unread_;
  Awaiting awaiting_ = Awaiting::kRecord;
};

// Throws InvalidData unless the verdict is good.
void expect_good(Verdict verdict, std::uint64_t chunk_index);

}  // namespace freshet::compress
