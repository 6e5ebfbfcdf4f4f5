#include "tools/research/compress/files.hpp"

namespace freshet::compress {

std::size_t compress_memory(Engine& engine, Codec codec, ByteView plain, MutableBytes file) {
  require(file.size() >= compressed_bound(plain.size()), "a compressed file has room");
  Ledger ledger(codec);
  std::ranges::copy(ledger.file_header(), file.begin());
  const std::size_t end = kFileHeaderBytes + engine.encode(ledger, plain, file.subspan(kFileHeaderBytes));
  std::ranges::copy(ledger.end_record(), &file[end]);
  return end + kRecordHeaderBytes;
}

std::size_t decompress_memory(Engine& engine, ByteView file, MutableBytes plain) {
  RecordReader reader(file);
  reader.feed(file.subspan(kFileHeaderBytes));
  const std::size_t size = engine.decode(reader, plain);
  reader.expect_end();
  return size;
}

void compress_stream(Engine& engine, Codec codec, const Source& read, const Sink& write) {
  const HostMemory plain = engine.allocate(engine.window_bytes());
  const HostMemory records = engine.allocate(records_bound(plain.bytes.size()));
  Ledger ledger(codec);
  write(ledger.file_header());
  for (std::size_t size = plain.bytes.size(); size == plain.bytes.size();) {
    size = read(plain.bytes);
    write(records.bytes.first(engine.encode(ledger, plain.bytes.first(size), records.bytes)));
  }
  write(ledger.end_record());
}

void decompress_stream(Engine& engine, const Source& read, const Sink& write) {
  std::array<std::uint8_t, kFileHeaderBytes> header{};
  RecordReader reader(ByteView(header).first(read(header)));
  const HostMemory plain = engine.allocate(engine.window_bytes());
  const HostMemory records = engine.allocate(records_bound(plain.bytes.size()));
  for (std::size_t size = records.bytes.size(); size == records.bytes.size();) {
    // What is left is less than a record, so there is always room to read more.
    const ByteView left = reader.unread();
    if (!left.empty()) std::memmove(records.bytes.data(), left.data(), left.size());
    size = left.size() + read(records.bytes.subspan(left.size()));
    reader.feed(records.bytes.first(size));
    while (const std::size_t decoded = engine.decode(reader, plain.bytes)) write(plain.bytes.first(decoded));
  }
  reader.expect_end();
}

}  // namespace freshet::compress
