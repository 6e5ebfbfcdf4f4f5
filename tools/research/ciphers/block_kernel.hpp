#pragma once

#include "gpu/device/stream.hpp"
#include "tools/research/ciphers/parallel_mode.hpp"

namespace freshet::crypt {

template <class BlockCipher>
struct BlockTask {
  ParallelMode<BlockCipher> mode;
  const typename BlockCipher::Block* input;  // Both on the GPU, and apart.
  typename BlockCipher::Block* output;
  unsigned blocks;
};

// For Aes and Des.
template <class BlockCipher>
void launch_blocks(gpu::StreamHandle stream, const BlockTask<BlockCipher>& task);

}  // namespace freshet::crypt
