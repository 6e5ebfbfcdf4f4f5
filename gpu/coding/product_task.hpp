// The matrix product behind encoding, recoding and decoding, as its kernels see it.
#pragma once

#include <algorithm>

#include "core/util/bytes.hpp"
#include "gpu/device/device_span.hpp"

namespace freshet::gpu {

// Output r = sum over j of weights[r][j] * inputs[j], word by word.
struct ProductTask {
  const DeviceSpan* inputs;
  const std::uint32_t* weights;  // Row-major, of one limb each or of eight.
  std::uint8_t* outputs;
  bool* cut_short;  // One for each output: set when a word does not fit `output_stride`, and never cleared.
  std::size_t output_pitch;
  unsigned input_count;
  unsigned output_count;
  unsigned words;
  unsigned output_stride;
};

// What a grid must cover.
struct ProductExtent {
  std::size_t tasks = 0;
  unsigned most_inputs = 0;
  unsigned most_outputs = 0;
  unsigned most_words = 0;

  void include(const ProductTask& task) {
    ++tasks;
    most_inputs = std::max(most_inputs, task.input_count);
    most_outputs = std::max(most_outputs, task.output_count);
    most_words = std::max(most_words, task.words);
  }

  // For a kernel whose blocks each take a group of outputs and several tiles of words: how many blocks share
  // out the tiles, so that the grid has at most `blocks` if it can.
  [[nodiscard]] unsigned blocks_along_words(unsigned group_outputs, unsigned tile_words,
                                            std::size_t blocks) const {
    const std::size_t tiles = ceil_div(most_words, tile_words);
    const std::size_t most =
        std::max<std::size_t>(1, blocks / (tasks * ceil_div(most_outputs, group_outputs)));
    return static_cast<unsigned>(ceil_div(tiles, ceil_div(tiles, most)));
  }
};

}  // namespace freshet::gpu
