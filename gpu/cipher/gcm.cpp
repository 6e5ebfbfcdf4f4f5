#include "gpu/cipher/gcm.hpp"

#include "gpu/cipher/gcm_kernel.hpp"
#include "gpu/device/payloads.hpp"
#include "gpu/device/pipeline.hpp"

namespace freshet::gpu {
namespace {

// Opened packets that share a buffer stay on the GPU together, and are downloaded together.
constexpr std::size_t kMaxPacketsPerBuffer = 32;

// The kernel reads each record's description once, so it stays in host memory. Outputs are left to fill in.
std::span<GcmRecord> describe(StreamContext& lane, std::span<const RecordJob> jobs) {
  const std::span<GcmRecord> records = lane.mapped_secret<GcmRecord>(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const auto& [key, nonce, header] = jobs[i].seal;
    records[i] = {.header = std::bit_cast<aes256::Block>(header)};
    static_assert(sizeof records[i].key == sizeof key);
    std::memcpy(&records[i].key, key.data(), key.size());  // A temporary would leave a copy on the stack.
    std::memcpy(&records[i].nonce, nonce.data(), nonce.size());
  }
  return records;
}

const DeviceSpan* locate_inputs(StreamContext& lane, std::span<const RecordJob> jobs) {
  Payloads inputs(jobs.size());
  std::ranges::transform(jobs, inputs.begin(), &RecordJob::input);
  return locate(lane, inputs, Reads::kOnce);
}

Finish enqueue_seals(StreamContext& lane, std::span<const RecordJob> jobs, std::span<PayloadRef> sealed) {
  const std::span<GcmRecord> records = describe(lane, jobs);
  std::vector<std::pair<MutableBytes, const std::uint8_t*>> downloads;  // Once pinned memory has run out.
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    PayloadDraft draft = allocate_pinned_payload(lane.device(), jobs[i].input->size() + kRecordTagBytes);
    if (is_pinned(lane.device(), *draft.payload)) {
      records[i].output = draft.bytes.data();
    } else {
      records[i].output = lane.scratch<std::uint8_t>(draft.bytes.size());
      downloads.emplace_back(draft.bytes, records[i].output);
    }
    sealed[i] = std::move(draft.payload);
  }
  launch_gcm(lane.stream(), {GcmDirection::kSeal, static_cast<unsigned>(jobs.size()),
                             locate_inputs(lane, jobs), records.data(), nullptr});
  for (const auto& [to, from] : downloads) lane.copy(to.data(), from, to.size());
  return {};
}

Finish enqueue_opens(StreamContext& lane, std::span<const RecordJob> jobs, std::span<PayloadRef> opened) {
  const std::span<GcmRecord> records = describe(lane, jobs);
  for (std::size_t first = 0, end = 0; first < jobs.size(); first = end) {
    const std::size_t size = jobs[first].input->size();
    require(size >= kRecordTagBytes, "a sealed record ends with its tag");
    const std::size_t limit = std::min(jobs.size(), first + kMaxPacketsPerBuffer);
    while (end < limit && jobs[end].input->size() == size) ++end;
    DeviceBuffers drafts = allocate_gpu_payloads(lane, end - first, size - kRecordTagBytes);
    for (std::size_t i = first; i < end; ++i) {
      records[i].output = drafts.first + (i - first) * drafts.pitch;
      opened[i] = std::move(drafts.payloads[i - first]);
    }
  }
  const std::span<bool> authentic = lane.mapped<bool>(jobs.size());
  launch_gcm(lane.stream(), {GcmDirection::kOpen, static_cast<unsigned>(jobs.size()),
                             locate_inputs(lane, jobs), records.data(), authentic.data()});
  return [authentic, opened] {
    for (std::size_t i = 0; i < opened.size(); ++i) {
      if (!authentic[i]) opened[i].reset();
    }
  };
}

template <class Enqueue>
Payloads run_records(Device& device, std::span<const RecordJob> jobs, Enqueue enqueue) {
  Payloads outputs(jobs.size());
  const auto record_bytes = [&](std::size_t i) {
    require(jobs[i].input->size() <= kMaxRecordBytes, "a record is at most 2 GiB long");
    return padded_size(jobs[i].input->size());
  };
  run_pipeline(device, jobs.size(), record_bytes, [&](StreamContext& lane, Chunk chunk) {
    return enqueue(lane, chunk.of(jobs), chunk.of(std::span(outputs)));
  });
  return outputs;
}

}  // namespace

Payloads seal_records(Device& device, std::span<const RecordJob> jobs) {
  return run_records(device, jobs, enqueue_seals);
}

Payloads open_records(Device& device, std::span<const RecordJob> jobs) {
  return run_records(device, jobs, enqueue_opens);
}

}  // namespace freshet::gpu
