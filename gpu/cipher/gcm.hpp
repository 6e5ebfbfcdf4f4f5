#pragma once

#include "core/backend/backend.hpp"
#include "gpu/device/device.hpp"

namespace freshet::gpu {

Payloads seal_records(Device& device, std::span<const RecordJob> jobs);
Payloads open_records(Device& device, std::span<const RecordJob> jobs);

}  // namespace freshet::gpu
