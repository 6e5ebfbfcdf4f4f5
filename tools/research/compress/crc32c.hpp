#pragma once

#include "core/util/bytes.hpp"
#include "core/util/cpu_features.hpp"

namespace freshet::compress {

// CRC-32C (RFC 3720) of the bytes whose checksum is `before`, followed by these.
std::uint32_t crc32c(ByteView bytes, std::uint32_t before = 0, Isa isa = best_isa());

}  // namespace freshet::compress
