#include "gpu/device/payloads.hpp"

#include <typeinfo>

#include "gpu/device/copy_kernel.hpp"
#include "gpu/device/pipeline.hpp"

namespace freshet::gpu {
namespace {

class PinnedPayload final : public Payload {
 public:
  PinnedPayload(Buffer buffer, std::size_t size) : buffer_(std::move(buffer)), size_(size) {}

  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] ByteView bytes() const override { return {buffer_.get(), size_}; }
  MutableBytes resize_in_place(std::size_t size) override {
    if (padded_size(size) > buffer_.get_deleter().size) return {};
    size_ = size;
    return {buffer_.get(), size_};
  }
  [[nodiscard]] const Buffer& buffer() const { return buffer_; }

 private:
  Buffer buffer_;
  std::size_t size_;
};

class GpuGroup;

class DevicePayload final : public Payload {
 public:
  DevicePayload(GpuGroup& group, std::size_t index, int gpu, DeviceSpan span)
      : group_(&group), index_(index), gpu_(gpu), span_(span) {}

  [[nodiscard]] std::size_t size() const override { return span_.size; }
  [[nodiscard]] ByteView bytes() const override { return host_copy()->bytes(); }
  [[nodiscard]] PayloadRef host_copy() const override;
  [[nodiscard]] bool is_on(const Device& device) const { return gpu_ == device.gpu().ordinal; }
  [[nodiscard]] DeviceSpan span() const { return span_; }

 private:
  GpuGroup* group_;
  std::size_t index_;
  int gpu_;  // Here, so that locating a payload does not touch its group.
  DeviceSpan span_;
};

// Owns its payloads; a reference to one shares ownership of the group, and so costs no allocation.
class GpuGroup {
 public:
  GpuGroup(Device& device, std::size_t count, std::size_t size)
      : device_(device.shared_from_this()), buffer_(device.take_gpu_memory(count * padded_size(size))) {
    payloads_.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      payloads_.emplace_back(*this, i, device.gpu().ordinal,
                             DeviceSpan{buffer_.get() + i * padded_size(size), size});
    }
  }

  [[nodiscard]] std::uint8_t* memory() const { return buffer_.get(); }
  [[nodiscard]] std::span<const DevicePayload> payloads() const { return payloads_; }

  PayloadRef host_copy(std::size_t index) {
    const std::scoped_lock lock(mutex_);
    if (host_copies_.empty()) host_copies_ = download();
    return host_copies_[index];
  }

 private:
  Payloads download();

  std::shared_ptr<Device> device_;
  Buffer buffer_;
  std::vector<DevicePayload> payloads_;
  std::mutex mutex_;
  Payloads host_copies_;
};

PayloadRef DevicePayload::host_copy() const { return group_->host_copy(index_); }

// Null unless the payload is on this GPU.
const DevicePayload* as_resident(const Payload& payload, const Device& device) {
  if (typeid(payload) != typeid(DevicePayload)) return nullptr;
  const auto& on_gpu = static_cast<const DevicePayload&>(payload);
  return on_gpu.is_on(device) ? &on_gpu : nullptr;
}

// Collects the copies that a kernel can make; the copy engine takes those that touch pageable memory.
class Transfer {
 public:
  explicit Transfer(StreamContext& lane) : lane_(lane) {}

  void to_gpu(const Payload& payload, std::uint8_t* to) {
    if (const DevicePayload* resident = as_resident(payload, lane_.device())) {
      add({resident->span(), to}, true);
      return;
    }
    const ByteView bytes = payload.bytes();
    add({{bytes.data(), bytes.size()}, to}, is_pinned(lane_.device(), payload));
  }

  void to_host(DeviceSpan from, const PayloadDraft& to) {
    add({from, to.bytes.data()}, is_pinned(lane_.device(), *to.payload));
  }

  void launch() {
    if (!tasks_.empty()) launch_copy(lane_.stream(), lane_.upload(tasks_), tasks_.size(), longest_bytes_);
  }

 private:
  void add(const CopyTask& task, bool kernels_reach_it) {
    if (kernels_reach_it) {
      tasks_.push_back(task);
      longest_bytes_ = std::max(longest_bytes_, task.from.size);
    } else {
      lane_.copy(task.to, task.from.data, task.from.size);
    }
  }

  StreamContext& lane_;
  std::vector<CopyTask> tasks_;
  std::size_t longest_bytes_ = 0;
};

Payloads GpuGroup::download() {
  Payloads copies;
  StreamContext lane(*device_);
  Transfer transfer(lane);
  for (const DevicePayload& payload : payloads_) {
    const PayloadDraft draft = allocate_pinned_payload(*device_, payload.size());
    copies.push_back(draft.payload);
    transfer.to_host(payload.span(), draft);
  }
  transfer.launch();
  lane.wait();
  return copies;
}

}  // namespace

PayloadDraft allocate_pinned_payload(Device& device, std::size_t size) {
  Buffer buffer = device.payload_memory().try_take(size);
  if (!buffer) return allocate_host_payload(size);
  const MutableBytes bytes(buffer.get(), size);
  return {std::make_shared<PinnedPayload>(std::move(buffer), size), bytes};
}

bool is_pinned(Device& device, const Payload& payload) {
  return typeid(payload) == typeid(PinnedPayload) &&
         device.payload_memory().owns(static_cast<const PinnedPayload&>(payload).buffer());
}

DeviceBuffers allocate_gpu_payloads(StreamContext& lane, std::size_t count, std::size_t size) {
  const auto group = std::make_shared<GpuGroup>(lane.device(), count, size);
  lane.keep_alive(group);
  DeviceBuffers drafts{{}, group->memory(), padded_size(size)};
  drafts.payloads.reserve(count);
  for (const DevicePayload& payload : group->payloads()) drafts.payloads.emplace_back(group, &payload);
  return drafts;
}

const DeviceSpan* locate(StreamContext& lane, std::span<const PayloadRef> payloads, Reads reads) {
  return lane.upload<DeviceSpan>(payloads.size(), [&](std::span<DeviceSpan> table) {
    std::vector<std::size_t> absent;
    std::size_t absent_bytes = 0;
    for (std::size_t i = 0; i < payloads.size(); ++i) {
      const Payload& payload = *payloads[i];
      if (reads == Reads::kOnce && is_pinned(lane.device(), payload)) {
        table[i] = {payload.bytes().data(), payload.size()};
      } else if (const DevicePayload* resident = as_resident(payload, lane.device())) {
        table[i] = resident->span();
      } else {
        absent.push_back(i);
        absent_bytes += padded_size(payload.size());
      }
    }
    if (absent.empty()) return;

    Transfer transfer(lane);
    auto* next = lane.scratch<std::uint8_t>(absent_bytes);
    for (const std::size_t i : absent) {
      table[i] = {next, payloads[i]->size()};
      transfer.to_gpu(*payloads[i], next);
      next += padded_size(table[i].size);
    }
    transfer.launch();
  });
}

std::size_t gathered_bytes(const Device& device, const Payload& payload) {
  return sizeof(DeviceSpan) + (as_resident(payload, device) != nullptr ? 0 : padded_size(payload.size()));
}

Payloads upload_payloads(Device& device, std::span<const PayloadRef> payloads) {
  Payloads copies;
  const auto enqueue = [&](StreamContext& lane, Chunk chunk) {
    Transfer transfer(lane);
    for (const PayloadRef& payload : chunk.of(payloads)) {
      const DeviceBuffers draft = allocate_gpu_payloads(lane, 1, payload->size());
      transfer.to_gpu(*payload, draft.first);
      copies.push_back(draft.payloads.front());
    }
    transfer.launch();
    return Finish();
  };
  run_pipeline(device, payloads.size(), [&](std::size_t i) { return payloads[i]->size(); }, enqueue);
  return copies;
}

}  // namespace freshet::gpu
