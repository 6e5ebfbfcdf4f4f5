#include "tools/research/compress/cpu_codecs.hpp"
#include "tools/research/compress/crc32c.hpp"
#include "tools/research/compress/engine.hpp"

namespace freshet::compress {
namespace {

Verdict open_record(const Twin& twin, const Record& record, MutableBytes chunk) {
  if (crc32c(record.bytes.subspan(sizeof record.header.checksum)) != record.header.checksum) {
    return Verdict::kWrongChecksum;
  }
  const ByteView stored = record.bytes.subspan(kRecordHeaderBytes, record.header.stored_bytes);
  if (stored.size() < chunk.size()) return twin.decode(stored, chunk) ? Verdict::kGood : Verdict::kMalformed;
  std::ranges::copy(stored, chunk.begin());
  return Verdict::kGood;
}

class CpuEngine final : public Engine {
 public:
  HostMemory allocate(std::size_t size) override {
    const std::shared_ptr<std::uint8_t[]> memory = std::make_unique_for_overwrite<std::uint8_t[]>(size);
    return {{memory.get(), size}, memory};
  }

  // Input and output stay in the cache between the system calls.
  [[nodiscard]] std::size_t window_bytes() const override { return std::size_t{4} * kChunkBytes; }

  std::size_t encode(Ledger& ledger, ByteView plain, MutableBytes records) override {
    require(records.size() >= records_bound(plain.size()), "records have room");
    const Twin twin = twin_of(ledger.codec());
    std::size_t written = 0;
    while (!plain.empty()) {
      const ByteView chunk = plain.first(std::min<std::size_t>(plain.size(), kChunkBytes));
      std::uint8_t* stored = &records[written + kRecordHeaderBytes];
      const std::size_t stored_bytes = twin.encode(chunk, stored);
      if (stored_bytes == chunk.size()) std::ranges::copy(chunk, stored);
      written += seal_record(ledger, static_cast<std::uint32_t>(chunk.size()),
                             static_cast<std::uint32_t>(stored_bytes), records.subspan(written));
      plain = plain.subspan(chunk.size());
    }
    return written;
  }

  std::size_t decode(RecordReader& reader, MutableBytes plain) override {
    const Twin twin = twin_of(reader.codec());
    std::size_t written = 0;
    while (const std::optional<Record> record = reader.next(plain.size() - written)) {
      expect_good(open_record(twin, *record, plain.subspan(written, record->header.plain_bytes)),
                  record->index);
      written += record->header.plain_bytes;
    }
    return written;
  }
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine() { return std::make_unique<CpuEngine>(); }

}  // namespace freshet::compress
