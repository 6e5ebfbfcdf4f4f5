// A file through a cipher, with the bytes of `openssl enc`.
#pragma once

#include "tools/research/ciphers/engine.hpp"
#include "tools/research/common/streams.hpp"

namespace freshet::crypt {

enum class Padding { kPkcs7, kNone };  // CTR never pads.

// On the CPU if the device is null. Holds two batches in memory, and does not commit the output.
// Throws InvalidData for a length or padding that cannot be right.
void transform_file(const Cipher& cipher, Padding padding, const std::shared_ptr<gpu::Device>& device,
                    lab::InputStream& input, lab::OutputStream& output);

}  // namespace freshet::crypt
