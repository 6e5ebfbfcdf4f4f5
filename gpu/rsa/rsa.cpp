#include "gpu/rsa/rsa.hpp"

#include "core/backend/cpu_backend.hpp"

namespace freshet::gpu {

std::vector<bool> verify_pss(Device&, std::span<const PssJob> jobs) { return CpuBackend().verify_pss(jobs); }
std::vector<Bytes> encrypt_oaep(Device&, std::span<const OaepJob> jobs) {
  return CpuBackend().encrypt_oaep(jobs);
}
std::vector<Bytes> mod_exp(Device&, std::span<const ModExpJob> jobs) { return CpuBackend().mod_exp(jobs); }

}  // namespace freshet::gpu
