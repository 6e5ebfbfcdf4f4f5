#pragma once

#include <variant>

#include "gpu/device/stream.hpp"
#include "tools/research/fhe/kernels/carries.hpp"
#include "tools/research/fhe/kernels/scheme.hpp"

namespace freshet::fhe {

using Kernel =
    std::variant<FillTwiddles, OuterPass<Direction::kForward>, OuterPass<Direction::kBack>, TilePass,
                 StartCarries, FinishCarries, ChooseRemainder, SumNoise, ReadDigits, SelectDigits>;

struct Grid {
  unsigned threads;  // For each row; rounded up to whole blocks.
  unsigned rows = 1;

  [[nodiscard]] unsigned blocks() const { return (threads + kBlockThreads - 1) / kBlockThreads; }
};

void launch_on_gpu(gpu::StreamHandle stream, Grid grid, const Kernel& kernel);

// Without sleeping: waking would add a good part of a product's time.
void watch_until_idle(gpu::StreamHandle stream);

}  // namespace freshet::fhe
