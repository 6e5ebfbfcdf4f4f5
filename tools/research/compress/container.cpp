#include "tools/research/compress/container.hpp"

#include "daemon/base/text.hpp"
#include "tools/research/compress/crc32c.hpp"

namespace freshet::compress {
namespace {

constexpr std::string_view kMagic = "\211FRESHZ\n";
constexpr std::uint16_t kFormatVersion = 1;
constexpr std::size_t kVersionAt = 8;
constexpr std::size_t kCodecAt = 10;
constexpr std::size_t kHeaderChecksumAt = 12;

[[noreturn]] void throw_damaged(const std::string& cause) {
  throw InvalidData(fmt::format("the compressed file is damaged: {}; get another copy of it", cause));
}

[[noreturn]] void throw_cut_short() {
  throw InvalidData("the compressed file is cut short; get a whole copy of it");
}

Codec parse_file_header(ByteView header) {
  validate(kMagic.starts_with(text_of(header).substr(0, kMagic.size())) && !header.empty(),
           "the input is not a compressed file; give one that `freshet-lab compress` wrote");
  if (header.size() < kFileHeaderBytes) throw_cut_short();
  if (crc32c(header.first(kHeaderChecksumAt)) != load_le<std::uint32_t>(&header[kHeaderChecksumAt])) {
    throw_damaged("its header fails its checksum");
  }
  const auto codec = load_le<Codec>(&header[kCodecAt]);
  validate(load_le<std::uint16_t>(&header[kVersionAt]) == kFormatVersion &&
               std::ranges::count(kCodecs, codec, &NamedCodec::codec) == 1,
           "the compressed file has an unknown version or codec; use a newer Freshet");
  return codec;
}

}  // namespace

Ledger::Ledger(Codec codec)
    : codec_(codec), checksum_(load_le<std::uint32_t>(&file_header()[kHeaderChecksumAt])) {}

void Ledger::add(std::uint32_t record_checksum) {
  checksum_ = crc32c(std::bit_cast<std::array<std::uint8_t, 4>>(record_checksum), checksum_);
  ++chunks_;
}

std::array<std::uint8_t, kFileHeaderBytes> Ledger::file_header() const {
  std::array<std::uint8_t, kFileHeaderBytes> header{};
  std::ranges::copy(bytes_of(kMagic), header.begin());
  store_le(&header[kVersionAt], kFormatVersion);
  store_le(&header[kCodecAt], codec_);
  store_le(&header[kHeaderChecksumAt], crc32c(ByteView(header).first(kHeaderChecksumAt)));
  return header;
}

std::array<std::uint8_t, kRecordHeaderBytes> Ledger::end_record() const {
  return std::bit_cast<std::array<std::uint8_t, kRecordHeaderBytes>>(
      RecordHeader{checksum_, static_cast<std::uint32_t>(chunks_), 0, 0});
}

std::size_t seal_record(Ledger& ledger, std::uint32_t plain_bytes, std::uint32_t stored_bytes,
                        MutableBytes record) {
  record = record.first(record_bytes(stored_bytes));
  std::ranges::fill(record.subspan(kRecordHeaderBytes + stored_bytes), 0);
  store_le(record.data(),
           RecordHeader{0, static_cast<std::uint32_t>(ledger.chunks()), plain_bytes, stored_bytes});
  const std::uint32_t checksum = crc32c(record.subspan(sizeof(RecordHeader::checksum)));
  store_le(record.data(), checksum);
  ledger.add(checksum);
  return record.size();
}

RecordReader::RecordReader(ByteView file_header) : ledger_(parse_file_header(file_header)) {}

std::optional<Record> RecordReader::next(std::size_t room_bytes) {
  if (awaiting_ == Awaiting::kNothing) {
    validate(unread_.empty(), "other bytes follow the end of the compressed file; remove them");
    return std::nullopt;
  }
  if (unread_.size() < kRecordHeaderBytes) return std::nullopt;
  const auto header = load_le<RecordHeader>(unread_.data());
  const std::uint64_t index = ledger_.chunks();
  if (header.index != static_cast<std::uint32_t>(index)) {
    throw_damaged(fmt::format("chunk {} is missing or out of order", index));
  }
  if (header.plain_bytes == 0) {
    read_end_record();
    return next(room_bytes);
  }
  if (awaiting_ == Awaiting::kEndRecord || header.plain_bytes > kChunkBytes || header.stored_bytes == 0 ||
      header.stored_bytes > header.plain_bytes) {
    throw_damaged(fmt::format("chunk {} has an impossible length", index));
  }
  const std::size_t length = record_bytes(header.stored_bytes);
  if (unread_.size() < length || header.plain_bytes > room_bytes) return std::nullopt;
  const Record record{index, header, unread_.first(length)};
  unread_ = unread_.subspan(length);
  ledger_.add(header.checksum);
  if (header.plain_bytes < kChunkBytes) awaiting_ = Awaiting::kEndRecord;
  return record;
}

void RecordReader::read_end_record() {
  if (!std::ranges::equal(unread_.first(kRecordHeaderBytes), ledger_.end_record())) {
    throw_damaged("its chunks do not match the checksum at its end");
  }
  unread_ = unread_.subspan(kRecordHeaderBytes);
  awaiting_ = Awaiting::kNothing;
}

void RecordReader::expect_end() {
  validate(!next(kChunkBytes), "the compressed file holds more than was expected; give it more room");
  if (awaiting_ != Awaiting::kNothing) throw_cut_short();
}

void expect_good(Verdict verdict, std::uint64_t chunk_index) {
  if (verdict == Verdict::kGood) return;
  throw_damaged(fmt::format("chunk {}{}", chunk_index,
                            verdict == Verdict::kWrongChecksum ? " fails its checksum" : " does not decode"));
}

}  // namespace freshet::compress
