#include "gpu/cipher/gcm.hpp"

#include "core/backend/cpu_backend.hpp"

namespace freshet::gpu {

Payloads seal_records(Device&, std::span<const RecordJob> jobs) { return CpuBackend().seal(jobs); }
Payloads open_records(Device&, std::span<const RecordJob> jobs) { return CpuBackend().open(jobs); }

}  // namespace freshet::gpu
