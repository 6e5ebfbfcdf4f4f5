#include <algorithm>

#include "core/field/weighted_sum.hpp"
#include "gpu/coding/inversion_kernels.hpp"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kMaxPanelRows = 32;
constexpr unsigned kApplyThreads = 256;
constexpr unsigned kApplyRows = 4;
constexpr unsigned kExtractThreads = 512;

// The rows that a round eliminates with: none once a matrix is done.
struct Panel {
  __device__ Panel(unsigned size, unsigned round)
      : first(min(size, round * panel_rows(size))), rows(min(panel_rows(size), size - first)) {}

  unsigned first;
  unsigned rows;
};

__global__ void widen(const std::uint32_t* limbs, unsigned limbs_each, Cell* cells, unsigned count) {
  const unsigned index = grid_thread();
  if (index >= count) return;
  Cell cell;
#pragma unroll
  for (unsigned i = 0; i < 8; ++i) cell.value[i] = i < limbs_each ? limbs[index * limbs_each + i] : 0;
  cells[index] = cell;
}

// A block takes one panel, and a thread one cell. With the scale s and the pivot d, a step is
//   cell = d * cell - (its row's cell in the pivot column) * (its column's cell in the pivot row).
// The pivot column makes room for a column of the inverse: in it and in the pivot row, cells count as zero,
// and the two factors that would be d are -s and s. Pivots are sought along the row, so no row ever moves.
__global__ void __launch_bounds__(kPanelCells) eliminate_panel(const InversionTask* tasks, unsigned round) {
  __shared__ Cell pivot_row[2][kMaxInversionSize];  // Steps alternate between two, as they do for the scale.
  __shared__ Cell scales[2];
  __shared__ Cell minus_pivot_column[kMaxPanelRows];
  __shared__ unsigned pivots[kMaxPanelRows];
  __shared__ bool taken[kMaxInversionSize];
  const InversionTask& task = tasks[blockIdx.x];
  InversionState& state = *task.state;
  const unsigned size = task.size;
  const Panel panel(size, round);
  if (panel.rows == 0 || (round > 0 && state.singular)) return;
  const unsigned row = threadIdx.x / size;
  const unsigned column = threadIdx.x % size;
  const bool in_panel = row < panel.rows;

  Scalar32 cell = in_panel ? task.cells[panel.first * size + threadIdx.x].value : Scalar32{};
  if (threadIdx.x == 0) {
    state.outer_scale = scales[0] = round == 0 ? Cell{{{1}}} : state.scale;
    state.singular = false;
  }
  if (threadIdx.x < panel.rows) pivots[threadIdx.x] = size;
  if (threadIdx.x < size) taken[threadIdx.x] = false;
  __syncthreads();
  if (threadIdx.x < panel.first) taken[state.pivot_column[threadIdx.x]] = true;
  __syncthreads();
  bool may_pivot = !taken[column];

#pragma unroll 1
  for (unsigned step = 0; step < panel.rows; ++step) {
    if (row == step) {
      pivot_row[step % 2][column].value = cell;
      if (may_pivot && cell != Scalar32{}) atomicMin(&pivots[step], column);
    }
    __syncthreads();
    const unsigned pivot = pivots[step];
    if (pivot == size) {
      *task.singular = true;
      state.singular = true;
      return;
    }
    const Cell& scale = scales[step % 2];
    if (column == pivot && in_panel) {
      minus_pivot_column[row].value = row == step ? scale.value : scalar32::negated(cell);
      may_pivot = false;
    }
    __syncthreads();
    if (!in_panel) continue;

    const Cell& lead = pivot_row[step % 2][pivot];
    WeightedSum<8> sum;
    sum.add(row == step || column == pivot ? Scalar32{} : cell, lead.value);
    sum.add(minus_pivot_column[row].value, (column == pivot ? scale : pivot_row[step % 2][column]).value);
    cell = sum.reduce_to_limbs();
    if (threadIdx.x == 0) {
      scales[(step + 1) % 2].value = scalar32::product(scale.value, lead.value);
      state.pivot_column[panel.first + step] = pivot;
    }
  }

  const bool is_whole = panel.rows == size;
  if (in_panel) (is_whole ? task.cells : state.panel)[threadIdx.x].value = cell;
  if (threadIdx.x == 0) (is_whole ? state.scale : state.panel_scale) = scales[panel.rows % 2];
}

// The same step with all of a panel's rows at once, so a cell is reduced once for the lot. The panel's own
// rows are only brought to the new scale. The grid is (groups of rows, tasks).
__global__ void __launch_bounds__(kApplyThreads) apply_panel(const InversionTask* tasks, unsigned round) {
  __shared__ Cell factors[kApplyRows][kMaxPanelRows];
  const InversionTask task = tasks[blockIdx.y];
  InversionState& state = *task.state;
  const Panel panel(task.size, round);
  const unsigned first_row = blockIdx.x * kApplyRows;
  if (panel.rows == 0 || panel.rows == task.size || first_row >= task.size || state.singular) return;
  const unsigned rows = min(kApplyRows, task.size - first_row);
  Cell* cells = task.cells + first_row * task.size;

  if (threadIdx.x < rows * panel.rows) {
    const unsigned row = threadIdx.x / panel.rows;
    const unsigned k = threadIdx.x % panel.rows;
    Cell& in_pivot_column = cells[row * task.size + state.pivot_column[panel.first + k]];
    factors[row][k].value = scalar32::negated(in_pivot_column.value);
    in_pivot_column = {};
  }
  if (blockIdx.x == 0 && threadIdx.x == kApplyThreads - 1) {
    state.scale.value = scalar32::product(state.outer_scale.value, state.panel_scale.value);
  }
  __syncthreads();

  for (unsigned i = threadIdx.x; i < rows * task.size; i += kApplyThreads) {
    const unsigned row = i / task.size;
    const Cell* panel_column = state.panel + i % task.size;
    const unsigned row_in_panel = first_row + row - panel.first;
    const bool in_panel = row_in_panel < panel.rows;
    Cell term = in_panel ? panel_column[row_in_panel * task.size] : cells[i];
    Cell factor = in_panel ? state.outer_scale : state.panel_scale;
    WeightedSum<8> sum;
#pragma unroll 1
    for (unsigned k = 0; k < (in_panel ? 0 : panel.rows); ++k) {
      const Cell next = panel_column[k * task.size];
      sum.add(term.value, factor.value);
      term = next;
      factor = factors[row][k];
    }
    sum.add(term.value, factor.value);
    cells[i].value = sum.reduce_to_limbs();
  }
}

// Divides by the scale and undoes the pivoting: if row i found its pivot in column p(i), then cell (i, p(j))
// is cell (p(i), j) of the inverse.
__global__ void __launch_bounds__(kExtractThreads) extract_inverse(const InversionTask* tasks) {
  __shared__ Cell inverse_scale;
  __shared__ unsigned pivot_row[kMaxInversionSize];
  const InversionTask task = tasks[blockIdx.x];
  const InversionState& state = *task.state;
  if (state.singular) return;
  if (threadIdx.x < task.size) pivot_row[state.pivot_column[threadIdx.x]] = threadIdx.x;
  if (threadIdx.x == 0) inverse_scale.value = scalar32::vartime_inverse(state.scale.value);
  __syncthreads();

  for (unsigned i = threadIdx.x; i < task.wanted_count * task.size; i += kExtractThreads) {
    const unsigned row = pivot_row[task.wanted[i / task.size]];
    const Cell cell = task.cells[row * task.size + state.pivot_column[i % task.size]];
    task.result[i].value = scalar32::product(cell.value, inverse_scale.value);
  }
}

}  // namespace

void launch_widen(StreamHandle stream, const std::uint32_t* limbs, unsigned limbs_each, Cell* cells,
                  std::size_t count) {
  widen<<<blocks_for(count, kApplyThreads), kApplyThreads, 0, stream>>>(limbs, limbs_each, cells, count);
  check_launch("widen");
}

void launch_inversions(StreamHandle stream, std::span<const InversionTask> tasks,
                       const InversionTask* on_gpu) {
  const unsigned size = std::ranges::max(tasks, {}, &InversionTask::size).size;
  const unsigned rounds = blocks_for(size, panel_rows(size));  // No smaller matrix needs more.
  const unsigned count = tasks.size();
  for (unsigned round = 0; round < rounds; ++round) {
    eliminate_panel<<<count, kPanelCells, 0, stream>>>(on_gpu, round);
    if (rounds == 1) break;
    apply_panel<<<dim3(blocks_for(size, kApplyRows), count), kApplyThreads, 0, stream>>>(on_gpu, round);
  }
  extract_inverse<<<count, kExtractThreads, 0, stream>>>(on_gpu);
  check_launch("inversion");
}

}  // namespace freshet::gpu
