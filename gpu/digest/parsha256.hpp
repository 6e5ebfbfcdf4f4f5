#pragma once

#include "core/backend/backend.hpp"
#include "gpu/device/device_span.hpp"
#include "gpu/device/stream_context.hpp"

namespace freshet::gpu {

// `located` is from locate(). The digests can be read once the lane has waited.
std::span<const Digest> enqueue_digests(StreamContext& lane, ParshaParams params,
                                        std::span<const PayloadRef> messages, const DeviceSpan* located);

// Backend::digest.
std::vector<Digest> parsha256_many(Device& device, ParshaParams params, std::span<const PayloadRef> messages);

}  // namespace freshet::gpu
