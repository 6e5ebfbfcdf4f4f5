// Payloads that kernels can reach, and how any payload gets to a kernel.
#pragma once

#include "core/backend/backend.hpp"
#include "gpu/device/device_span.hpp"
#include "gpu/device/stream_context.hpp"

namespace freshet::gpu {

// Ordinary host memory once the pinned budget is spent.
PayloadDraft allocate_pinned_payload(Device& device, std::size_t size);

// Whether this device's kernels reach it. One from a device that has been closed is ordinary memory.
bool is_pinned(Device& device, const Payload& payload);

// Equally long payloads on the GPU, for a kernel to fill. Hand them on after the lane has waited.
// They share one buffer, which lives as long as any of them; the first bytes() downloads them all.
// So group those that are used together, such as the results of one job.
struct DeviceBuffers {
  Payloads payloads;
  std::uint8_t* first;
  std::size_t pitch;  // From one payload to the next.
};

DeviceBuffers allocate_gpu_payloads(StreamContext& lane, std::size_t count, std::size_t size);

// How often a kernel reads each byte. Once: pinned payloads are read where they lie, across the bus.
// Often: they are gathered onto the GPU first.
enum class Reads { kOnce, kOften };

// A table, on the GPU, of where a kernel finds each payload. The payloads must outlive the lane's work.
const DeviceSpan* locate(StreamContext& lane, std::span<const PayloadRef> payloads, Reads reads);

// The GPU memory that locate() takes for a payload that is read often.
std::size_t gathered_bytes(const Device& device, const Payload& payload);

// A copy of each, in a buffer of its own on the GPU.
Payloads upload_payloads(Device& device, std::span<const PayloadRef> payloads);

}  // namespace freshet::gpu
