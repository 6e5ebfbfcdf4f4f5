#include "tools/research/ciphers/sealed_file.hpp"

#include "core/digest/sha256.hpp"
#include "daemon/base/text.hpp"
#include "tools/research/ciphers/write_behind.hpp"

namespace freshet::crypt {
namespace {

constexpr std::string_view kMagic = "FRSHSEAL";
constexpr std::uint8_t kVersion = 1;
// The last chunk, and no other, is shorter. So a file cannot end early, nor go on, unnoticed.
constexpr std::size_t kChunkBytes = std::size_t{1} << 16;

[[noreturn]] void refuse(const lab::InputStream& input, std::string_view complaint) {
  throw InvalidData(fmt::format("{} {}", input.path().native(), complaint));
}

[[noreturn]] void refuse_as_cut(const lab::InputStream& input) {
  refuse(input, "is cut short; get a whole copy");
}

// Depends on the whole header, so the first tag vouches for that too.
RecordKey chunk_key(ByteView secret, ByteView header) { return hmac_sha256(secret, header); }

RecordKey write_header(ExtendedBackend& backend, const RsaKey& recipient, Rng& rng,
                       lab::OutputStream& output) {
  const OaepJob wrapping{recipient.public_key(), rng.bytes(sizeof(RecordKey)), rng.next<Digest>()};
  Bytes header(kMagic.begin(), kMagic.end());
  header.push_back(kVersion);
  append(header, recipient.fingerprint());
  append(header, backend.encrypt_oaep({&wrapping, 1}).front());
  output.write(header);
  return chunk_key(wrapping.message, header);
}

RecordKey read_header(const RsaKey& key, lab::InputStream& input) {
  Bytes header(kMagic.size());
  if (input.read(header) < header.size() || text_of(header) != kMagic) {
    refuse(input, "is not a sealed file; give one that `crypt seal` wrote");
  }
  const auto read_field = [&](std::size_t size) {
    Bytes field(size);
    if (input.read(field) < size) refuse_as_cut(input);
    append(header, field);
    return field;
  };
  if (const unsigned version = read_field(1).front(); version != kVersion) {
    refuse(input,
           fmt::format("is sealed in format {}, which this version does not know; upgrade Freshet", version));
  }
  if (!std::ranges::equal(read_field(sizeof(Digest)), key.fingerprint())) {
    refuse(input, "is sealed to another key; give the private key of its recipient");
  }
  const std::optional<Bytes> secret = key.decrypt_oaep(read_field(key.public_key().modulus.size()));
  if (!secret || secret->size() != sizeof(RecordKey)) refuse(input, "has a damaged header; get another copy");
  return chunk_key(*secret, header);
}

// Cuts the input into jobs for Backend::seal or, where each chunk ends with its tag, Backend::open.
class ChunkReader {
 public:
  ChunkReader(ExtendedBackend& backend, const RecordKey& key, std::size_t tag_bytes, lab::InputStream& input)
      : backend_(backend), key_(key), tag_bytes_(tag_bytes), input_(input) {}

  [[nodiscard]] bool at_end() const { return at_end_; }

  std::vector<RecordJob> next_batch() {
    std::vector<RecordJob> jobs;
    while (!at_end_ && jobs.size() * kChunkBytes < backend_.ideal_batch_bytes()) jobs.push_back(next_chunk());
    return jobs;
  }

 private:
  RecordJob next_chunk() {
    const PayloadDraft draft = backend_.allocate(kChunkBytes + tag_bytes_);
    const std::size_t size = input_.read(draft.bytes);
    if (size < tag_bytes_) refuse_as_cut(input_);
    at_end_ = size < draft.bytes.size();
    RecordJob job{{.key = key_}, at_end_ ? copy_to_payload(draft.bytes.first(size)) : draft.payload};
    store_le(job.seal.nonce.data(), index_);
    store_le(job.seal.header.data(), index_);
    store_le<std::uint64_t>(&job.seal.header[sizeof index_], size - tag_bytes_);
    ++index_;
    return job;
  }

  ExtendedBackend& backend_;
  RecordKey key_;
  std::size_t tag_bytes_;
  lab::InputStream& input_;
  std::uint64_t index_ = 0;
  bool at_end_ = false;
};

std::vector<WriteBehind::Part> as_parts(const Payloads& chunks) {
  std::vector<WriteBehind::Part> parts;
  for (const PayloadRef& chunk : chunks) parts.push_back({chunk, chunk->bytes()});
  return parts;
}

}  // namespace

void seal(ExtendedBackend& backend, const RsaKey& recipient, Rng& rng, lab::InputStream& input,
          lab::OutputStream& output) {
  ChunkReader reader(backend, write_header(backend, recipient, rng, output), 0, input);
  WriteBehind writer(output);
  while (!reader.at_end()) writer.write(as_parts(backend.seal(reader.next_batch())));
  writer.wait();
}

void unseal(ExtendedBackend& backend, const RsaKey& key, lab::InputStream& input, lab::OutputStream& output) {
  ChunkReader reader(backend, read_header(key, input), kRecordTagBytes, input);
  WriteBehind writer(output);
  for (std::uint64_t index = 0; !reader.at_end();) {
    const Payloads chunks = backend.open(reader.next_batch());
    for (const PayloadRef& chunk : chunks) {
      if (!chunk) {
        refuse(input, fmt::format("is damaged, cut or extended at chunk {}; get another copy", index));
      }
      ++index;
    }
    writer.write(as_parts(chunks));
  }
  writer.wait();
}

}  // namespace freshet::crypt
