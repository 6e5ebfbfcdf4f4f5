#include "core/backend/cpu_backend.hpp"

#include "core/coding/combine.hpp"
#include "core/digest/parsha256.hpp"
#include "core/digest/sha256.hpp"

namespace freshet {
namespace {

// Enough payloads to share a reduction, and few enough streams to prefetch.
constexpr std::size_t kFoldGroup = 16;

std::vector<WordView> word_views(std::span<const PayloadRef> payloads, std::size_t words) {
  std::vector<WordView> views;
  views.reserve(payloads.size());
  for (const PayloadRef& payload : payloads) views.emplace_back(payload->bytes(), words);
  return views;
}

// An output that does not fit `output_word_bytes` comes back null.
Payloads combine_payloads(std::span<const PayloadRef> inputs, std::size_t words, const Matrix& weights,
                          std::size_t output_word_bytes, Isa isa) {
  Payloads outputs;
  std::vector<MutableBytes> spaces;
  for (std::size_t r = 0; r < weights.rows(); ++r) {
    PayloadDraft draft = allocate_host_payload(words * output_word_bytes);
    outputs.push_back(std::move(draft.payload));
    spaces.push_back(draft.bytes);
  }
  const std::vector<bool> fitted = combine(word_views(inputs, words), weights, spaces, isa);
  for (std::size_t r = 0; r < outputs.size(); ++r) {
    if (!fitted[r]) outputs[r].reset();
  }
  return outputs;
}

}  // namespace

Bytes CpuBackend::hash(const HashKey& key, std::span<const PayloadRef> payloads) {
  Bytes hashes;
  for (const WordView& block : word_views(payloads, key.words())) append(hashes, key.hash(block));
  return hashes;
}

bool CpuBackend::holds(const HashKey& key, const HashEquation& equation) {
  const std::size_t count = equation.payloads.size();
  require(count > 0 && equation.weights.size() == count, "one weight a payload");
  PayloadRef sum;
  for (std::size_t first = 0; first < count; first += kFoldGroup) {
    const std::size_t size = std::min(kFoldGroup, count - first);
    std::vector<WordView> group = word_views(std::span(equation.payloads).subspan(first, size), key.words());
    Coefficients weights(&equation.weights[first], &equation.weights[first] + size);
    if (sum) {
      group.emplace_back(sum->bytes(), key.words());
      weights.push_back(Scalar::from_u64(1));
    }
    PayloadDraft next = allocate_host_payload(key.words() * kCodedWordBytes);
    if (!combine_unchecked(group, weights, next.bytes, isa_)) return false;
    sum = std::move(next.payload);
  }
  return key.hash(WordView(sum->bytes(), key.words())) ==
         key.group().vartime_multi_exp(equation.bases, equation.exponents);
}

std::vector<Payloads> CpuBackend::mix(std::span<const MixJob> jobs) {
  std::vector<Payloads> results;
  results.reserve(jobs.size());
  for (const MixJob& job : jobs) {
    results.push_back(combine_payloads(job.inputs, job.words, job.weights, kCodedWordBytes, isa_));
  }
  return results;
}

std::vector<Payloads> CpuBackend::decode(std::span<const DecodeJob> jobs) {
  std::vector<Payloads> results;
  results.reserve(jobs.size());
  for (const DecodeJob& job : jobs) {
    const std::optional<Matrix> solution = invert(job.vectors);
    require(solution.has_value(), "the packets of a decode job are independent");
    Matrix weights;
    for (const std::size_t block : job.wanted) weights.append_row(solution->row(block));
    results.push_back(combine_payloads(job.packets, job.words, weights, kSourceWordBytes, isa_));
  }
  return results;
}

std::vector<Digest> CpuBackend::digest(ParshaParams params, std::span<const PayloadRef> messages) {
  std::vector<Digest> digests;
  digests.reserve(messages.size());
  for (const PayloadRef& message : messages) digests.push_back(parsha256(message->bytes(), params, isa_));
  return digests;
}

std::vector<Digest> CpuBackend::sha256(std::span<const PayloadRef> messages) {
  std::vector<Digest> digests;
  digests.reserve(messages.size());
  for (const PayloadRef& message : messages) digests.push_back(freshet::sha256(message->bytes()));
  return digests;
}

PayloadDraft CpuBackend::output_for(const RecordJob& record, std::size_t size) {
  std::optional<PayloadDraft> in_place = record.may_overwrite ? take_over(record.input, size) : std::nullopt;
  return in_place ? std::move(*in_place) : allocate(size);
}

Payloads CpuBackend::seal(std::span<const RecordJob> records) {
  Payloads sealed;
  for (const RecordJob& record : records) {
    const ByteView plain = record.input->bytes();
    PayloadDraft draft = output_for(record, plain.size() + kRecordTagBytes);
    gcm_seal(record.seal.key, record.seal.nonce, record.seal.header, plain, draft.bytes, isa_);
    sealed.push_back(std::move(draft.payload));
  }
  return sealed;
}

Payloads CpuBackend::open(std::span<const RecordJob> records) {
  Payloads opened;
  for (const RecordJob& record : records) {
    const ByteView sealed = record.input->bytes();
    require(sealed.size() >= kRecordTagBytes, "a sealed record ends with its tag");
    PayloadDraft draft = output_for(record, sealed.size() - kRecordTagBytes);
    const bool authentic =
        gcm_open(record.seal.key, record.seal.nonce, record.seal.header, sealed, draft.bytes, isa_);
    opened.push_back(authentic ? std::move(draft.payload) : nullptr);
  }
  return opened;
}

}  // namespace freshet
