#pragma once

#include "core/backend/backend.hpp"
#include "gpu/device/device.hpp"

namespace freshet::gpu {

std::vector<bool> verify_pss(Device& device, std::span<const PssJob> jobs);
std::vector<Bytes> encrypt_oaep(Device& device, std::span<const OaepJob> jobs);
std::vector<Bytes> mod_exp(Device& device, std::span<const ModExpJob> jobs);

}  // namespace freshet::gpu
