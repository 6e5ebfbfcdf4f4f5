// Gauss-Jordan inversion of many matrices at once, in place and with one division each.
//
// The cells stand for themselves divided by one common scale. Eliminating with a pivot d multiplies that
// scale by d, where the textbook divides a row by it. One block eliminates within a panel of rows, and then
// the whole GPU applies that panel to the other rows. Up to 32 rows are a single panel.
#pragma once

#include <span>

#include "core/field/scalar32.hpp"
#include "gpu/device/stream.hpp"

namespace freshet::gpu {

struct alignas(16) Cell {
  Scalar32 value;
};

inline constexpr unsigned kPanelCells = 1024;
inline constexpr unsigned kMaxInversionSize = 256;

FRESHET_HD unsigned panel_rows(unsigned size) {
  return size * size <= kPanelCells ? size : kPanelCells / size;
}

// What passes from one launch to the next.
struct InversionState {
  Cell panel[kPanelCells];
  Cell panel_scale;                              // Of the panel, once eliminated.
  Cell outer_scale;                              // Of the other rows, until the panel is applied to them.
  Cell scale;                                    // Of all rows after that.
  std::uint8_t pivot_column[kMaxInversionSize];  // For each row so far.
  bool singular;
};

struct InversionTask {
  Cell* cells;  // Row-major, and overwritten.
  InversionState* state;
  const std::uint32_t* wanted;  // Rows of the inverse,
  Cell* result;                 // and where they go.
  bool* singular;               // Set if so, and never cleared.
  unsigned size;
  unsigned wanted_count;
};

// Cells from numbers of `limbs_each` limbs.
void launch_widen(StreamHandle stream, const std::uint32_t* limbs, unsigned limbs_each, Cell* cells,
                  std::size_t count);

// `on_gpu` is a copy of `tasks`.
void launch_inversions(StreamHandle stream, std::span<const InversionTask> tasks,
                       const InversionTask* on_gpu);

}  // namespace freshet::gpu
