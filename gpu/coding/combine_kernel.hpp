// The matrix product behind encoding, recoding and decoding, on the integer units of any card.
#pragma once

#include "core/field/limbs32.hpp"
#include "gpu/device/card_span.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

// Output r = sum over j of weights[r][j] * inputs[j], word by word.
template <int WeightLimbs>
struct CombineTask {
  const CardSpan* inputs;
  const Limbs<WeightLimbs>* weights;
  std::uint8_t* outputs;
  bool* cut_short;  // One for each output: set when a word does not fit `output_stride`, and never cleared.
  std::size_t output_pitch;
  unsigned input_count;
  unsigned output_count;
  unsigned words;
  unsigned output_stride;
};

struct CombineExtent {
  std::size_t tasks;
  std::size_t most_outputs;
  std::size_t most_words;
};

// For weights of one limb and of eight.
template <int WeightLimbs>
void launch_combine(StreamHandle stream, const CombineTask<WeightLimbs>* tasks, const CombineExtent& extent);

}  // namespace freshet::gpu
