// Holds the start of a block device against a one-file share. The manifest is whole. These throw Error when
// they are stopped.
#pragma once

#include <stop_token>

#include "daemon/manifest/manifest.hpp"
#include "daemon/storage/block_device.hpp"

namespace freshet::storage {

// Throws Error unless the share is one file, and no larger than the device.
void require_image_fits(const File& device, const manifest::Manifest& manifest);

// Those of the candidates that the device holds.
manifest::BlockSet matching_blocks(const File& device, const manifest::Manifest& manifest,
                                   const manifest::BlockSet& candidates, const std::stop_token& stop);

// The data blocks that it holds already. If a sample of them has none, the rest is not read.
manifest::BlockSet find_image_blocks(const File& device, const manifest::Manifest& manifest,
                                     const std::stop_token& stop);

enum class Zeros {
  kLikelyThere,  // They are read first, so that a device that is right is not written.
  kUnknown,      // They are read first only if that is faster than zeroing them.
};

// Makes the device read as zeros wherever the share has a block of zeros. Does not sync.
void write_zero_blocks(const ClaimedDevice& device, const manifest::Manifest& manifest, Zeros zeros,
                       const std::stop_token& stop);

}  // namespace freshet::storage
