// Where the heavy arithmetic runs.
//
// Every call takes a whole batch and is thread-safe. All but fold return when their results are ready.
// Batches run asynchronously by being handed to a WorkerPool: calls from different threads overlap, on
// different cores or streams. The network thread calls only name, the batch sizes and allocate, which never
// wait for a GPU to open or close. Results do not depend on the backend, and any backend's payloads are valid
// inputs.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/cipher/record_cipher.hpp"
#include "core/coding/matrix.hpp"
#include "core/coding/payload.hpp"
#include "core/digest/parsha256_shape.hpp"
#include "core/hash/hash_key.hpp"
#include "core/rsa/jobs.hpp"
#include "core/util/pending.hpp"

namespace freshet {

// The claim that h(sum of weights[j] * payloads[j]) = product of bases[i]^exponents[i].
struct HashEquation {
  std::vector<PayloadRef> payloads;  // At least one; source and coded widths may mix.
  Coefficients weights;              // Below 2^128.
  Bytes bases;                       // Valid elements, end to end.
  Coefficients exponents;
};

// One new coded payload for each row of `weights`. Encoding, if the inputs are source blocks.
struct MixJob {
  std::size_t words;
  std::vector<PayloadRef> inputs;  // Words below q; widths may mix.
  Matrix weights;
};

// Recovers source blocks from as many independent packets as the generation has blocks.
struct DecodeJob {
  std::size_t words;
  std::vector<PayloadRef> packets;  // Words below q; widths may mix.
  Matrix vectors;                   // Row j is the vector of packets[j]. Invertible.
  std::vector<std::size_t> wanted;  // Blocks to recover.
};

// A weighted sum that is to be checked in place of its inputs, with the digests of the first few of them.
struct FoldJob {
  std::size_t words;
  std::vector<PayloadRef> inputs;  // Words below q; widths may mix.
  Coefficients weights;            // Below 2^128.
  std::size_t to_digest;
  ParshaParams params;
};

struct Folded {
  PayloadRef sum;
  std::vector<Digest> digests;
};

struct RecordJob {
  RecordSeal seal;
  PayloadRef input;
  bool may_overwrite = false;  // The caller will not read the input again, so the result may take it over.
};

using Payloads = std::vector<PayloadRef>;

class Backend {
 public:
  virtual ~Backend() = default;

  // "gpu" if large work goes to a GPU, whether or not that is open now. Otherwise "cpu".
  [[nodiscard]] virtual std::string_view name() const = 0;

  // Announces that so many bytes are about to be hashed, and tells whether a GPU will do it. May wait for one
  // to open.
  virtual bool prepare_gpu_hashing(std::uint64_t /*bytes*/) { return name() == "gpu"; }

  // The payload in one call beyond which a larger batch adds more delay than speed.
  [[nodiscard]] virtual std::size_t ideal_batch_bytes() const = 0;

  // The same for records, which may stay on the CPU while other work goes to a GPU.
  [[nodiscard]] virtual std::size_t record_batch_bytes() const { return ideal_batch_bytes(); }

  // Host memory that this backend reads fastest.
  virtual PayloadDraft allocate(std::size_t size) = 0;

  // The results of one call may share memory. These equals of them do not, so each can be kept for long.
  virtual Payloads set_apart(std::span<const PayloadRef> payloads) {
    return {payloads.begin(), payloads.end()};
  }

  // Each payload's homomorphic hash, end to end. Words are below q.
  virtual Bytes hash(const HashKey& key, std::span<const PayloadRef> payloads) = 0;

  // False, too, when a payload has a word of q or more.
  virtual bool holds(const HashKey& key, const HashEquation& equation) = 0;

  virtual std::vector<Payloads> mix(std::span<const MixJob> jobs) = 0;

  // One call, so that the inputs cross to a GPU once. It alone may return before its work is done, since a
  // data thread has sockets and disks to serve meanwhile. The backend must outlive the result.
  virtual Pending<Folded> fold(const FoldJob& job) {
    MixJob sum{job.words, job.inputs};
    sum.weights.append_row(job.weights);
    std::vector<Digest> digests = digest(job.params, std::span(job.inputs).first(job.to_digest));
    return Folded{mix({&sum, 1}).front().front(), std::move(digests)};
  }

  // The wanted blocks of each job. One with a word too wide for a source block comes back null.
  virtual std::vector<Payloads> decode(std::span<const DecodeJob> jobs) = 0;

  virtual std::vector<Digest> digest(ParshaParams params, std::span<const PayloadRef> messages) = 0;

  // Ciphertext and tag, from plaintext.
  virtual Payloads seal(std::span<const RecordJob> records) = 0;

  // Plaintext, from ciphertext and tag; null where the tag is wrong.
  virtual Payloads open(std::span<const RecordJob> records) = 0;

  virtual std::vector<bool> verify_pss(std::span<const PssJob> jobs) = 0;
};

// Adds what the papers measure, and no transfer needs.
class ExtendedBackend : public Backend {
 public:
  virtual std::vector<Digest> sha256(std::span<const PayloadRef> messages) = 0;

  // Variable time: not for private keys. A result is as long as its modulus. Both throw Error for a modulus
  // that they cannot use, or a message that is too long for it.
  virtual std::vector<Bytes> encrypt_oaep(std::span<const OaepJob> jobs) = 0;
  virtual std::vector<Bytes> mod_exp(std::span<const ModExpJob> jobs) = 0;
};

}  // namespace freshet
