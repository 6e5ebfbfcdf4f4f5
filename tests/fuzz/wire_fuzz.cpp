// The bytes of the two connections.
#include "core/digest/sha256.hpp"
#include "daemon/protocol/frames.hpp"
#include "daemon/protocol/session_keys.hpp"
#include "tests/daemon/protocol/examples.hpp"
#include "tests/fuzz/target.hpp"

namespace freshet::fuzz {
namespace {

using namespace protocol;

// The opening of either connection: frames of signals, or a data greeting.
void fuzz_hello(ByteView input) {
  if (input.size() == sizeof(DataGreeting::Encoded)) {
    const auto bytes = load_le<DataGreeting::Encoded>(input.data());
    const auto greeting = unless_refused<InvalidData>([&] { return DataGreeting::decode(bytes); });
    require(!greeting || (greeting->index < kMaxDataConnections && greeting->encode() == bytes),
            "a greeting has one encoding");
  }
  for (ByteView rest = input;;) {
    const ByteView before = rest;
    const auto frame =
        unless_refused<InvalidData>([&] { return take_frame(rest, kMaxSignalBytes); }).value_or(std::nullopt);
    if (!frame) return;
    Bytes again;
    append_frame(again, frame->stream, frame->body);
    require(std::ranges::equal(again, before.first(before.size() - rest.size())), "a frame has one encoding");
    const auto signal = unless_refused<InvalidData>([&] { return decode_signal(frame->body); });
    require(!signal || decode_signal(encode_signal(*signal)) == *signal, "a signal survives encoding");
  }
}

std::vector<Bytes> hellos() {
  Bytes frames;
  for (const Signal& signal :
       std::vector<Signal>{Hello{kWireVersion, 2, 7441, {}, "r7", {1}, {3}, {{{1}, 2}}},
                           OpenStream{StreamId{3}}, AcceptStream{StreamId{2}}, CloseStream{StreamId{3}}})
    append_frame(frames, kSignalStream, encode_signal(signal));
  const DataGreeting::Encoded greeting = DataGreeting{}.encode();
  return {frames, Bytes(greeting.begin(), greeting.end())};
}

void fuzz_control(ByteView input) {
  const auto message = unless_refused<InvalidData>([&] { return decode_control(input); });
  if (message) require(decode_control(encode_control(*message)) == *message, "a message survives encoding");
}

std::vector<Bytes> control_messages() {
  std::vector<Bytes> inputs;
  std::ranges::transform(test::example_messages(), std::back_inserter(inputs), encode_control);
  return inputs;
}

RecordSeal seal_of(const RecordHeader& header) {
  const auto exporter = [](std::string_view label, ByteView context) {
    return sha256_of_parts({bytes_of(label), context});
  };
  return RecordKeys(exporter, Role::kDialer, 0, raw(header.request)).next_seal(header);
}

Bytes make_record(RequestId request, StreamId stream, ByteView payload, Isa isa) {
  const RecordSeal seal = seal_of({static_cast<std::uint32_t>(payload.size()), stream, request});
  Bytes record(seal.header.begin(), seal.header.end());
  record.resize(kRecordHeaderBytes + payload.size() + kRecordTagBytes);
  gcm_seal(seal.key, seal.nonce, seal.header, payload, MutableBytes(record).subspan(kRecordHeaderBytes), isa);
  return record;
}

std::optional<Bytes> open_record(ByteView record) {
  const RecordSeal seal = seal_of(RecordHeader::decode(load_le<RecordHeader::Encoded>(record.data())));
  Bytes payload(record.size() - kRecordHeaderBytes - kRecordTagBytes);
  const bool opened =
      gcm_open(seal.key, seal.nonce, seal.header, record.subspan(kRecordHeaderBytes), payload);
  return opened ? std::optional(payload) : std::nullopt;
}

// The portable cipher is OpenSSL's, against which ours is held.
void fuzz_record(ByteView input) {
  if (input.size() < kRecordHeaderBytes + kRecordTagBytes || input.size() > kMaxPayloadBytes) return;
  const auto encoded = load_le<RecordHeader::Encoded>(input.data());
  const auto header = unless_refused<InvalidData>([&] { return RecordHeader::decode(encoded); });
  if (!header) return;
  require(header->payload_bytes <= kMaxPayloadBytes && header->encode() == encoded,
          "a header has one encoding");
  if (const std::optional<Bytes> payload = open_record(input)) {
    require(std::ranges::equal(make_record(header->request, header->stream, *payload, Isa::kPortable), input),
            "only what was sealed opens");
  }

  const Bytes payload(input.begin() + kRecordHeaderBytes + kRecordTagBytes, input.end());
  Bytes record = make_record(header->request, header->stream, payload, best_isa());
  require(record == make_record(header->request, header->stream, payload, Isa::kPortable),
          "the ciphers agree");
  require(open_record(record) == payload, "a sealed record opens");
  const std::size_t bit = load_le<std::uint32_t>(&input[kRecordHeaderBytes]) % (8 * record.size());
  record[bit / 8] ^= static_cast<std::uint8_t>(1U << (bit % 8));
  require(!unless_refused<InvalidData>([&] { return open_record(record); }).value_or(std::nullopt),
          "a changed record does not open");
}

std::vector<Bytes> records() {
  std::vector<Bytes> inputs;
  for (const std::size_t size : {0, 31, 64, 1000}) {
    inputs.push_back(make_record(static_cast<RequestId>(size * kRecordsPerEpoch), StreamId{3}, Bytes(size, 7),
                                 Isa::kPortable));
  }
  return inputs;
}

}  // namespace

const Target kHello{"hello", fuzz_hello, hellos};
const Target kControl{"control", fuzz_control, control_messages};
const Target kRecord{"record", fuzz_record, records};

}  // namespace freshet::fuzz
