// Gauss-Jordan inversion of many matrices at once, in place and with one division each.
//
// The cells stand for themselves divided by one common scale. Eliminating with a pivot d multiplies that
// scale by d, where the textbook divides a row by it. A round eliminates within a panel of a few rows, and
// then applies that panel to the other rows. One thread block does all this for a small matrix. For larger
// ones each step is a launch, so that the whole GPU applies the panel.
#pragma once

#include <span>

#include "core/field/scalar32.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

struct alignas(16) Cell {
  Scalar32 value;
};

inline constexpr unsigned kMaxPanelCells = 1024;
inline constexpr unsigned kMaxInversionSize = 256;

// What passes from one step to the next.
struct InversionState {
  Cell panel[kMaxPanelCells];
  Cell column_terms[kMaxInversionSize];          // Of the panel: see apply_panel.
  Cell panel_scale;                              // Of the panel, once eliminated.
  Cell outer_scale;                              // Of the other rows, until the panel is applied to them.
  Cell scale;                                    // Of all rows after that.
  std::uint8_t pivot_column[kMaxInversionSize];  // For each row so far.
  bool singular;
};

struct InversionTask {
  const std::uint32_t* matrix;  // Row-major.
  Cell* cells;                  // Scratch for as many.
  InversionState* state;
  const std::uint32_t* wanted;  // Rows of the inverse,
  Cell* result;                 // and where they go.
  bool* singular;               // Set if so, and never cleared.
  unsigned limbs_each;          // In `matrix`.
  unsigned size;
  unsigned wanted_count;
};

// `on_gpu` is a copy of `tasks`.
void launch_inversions(StreamHandle stream, std::span<const InversionTask> tasks,
                       const InversionTask* on_gpu);

}  // namespace freshet::gpu
