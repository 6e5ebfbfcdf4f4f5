#include <algorithm>

#include "core/bignum/montgomery.hpp"
#include "core/field/weighted_sum.hpp"
#include "gpu/coding/inversion_kernels.hpp"
#include "gpu/device/launch.cuh"

namespace freshet::gpu {
namespace {

constexpr unsigned kMaxPanelRows = 8;
constexpr unsigned kMaxSmallSize = 32;
constexpr unsigned kSmallCellThreads = 384;  // Two turns for the 768 cells outside a panel.
constexpr unsigned kSmallThreads = kSmallCellThreads + kWarpThreads;  // The last warp works on the scale.
constexpr unsigned kApplyThreads = 256;
constexpr unsigned kApplyRows = 8;
constexpr unsigned kExtractThreads = 512;
constexpr unsigned kExtractRows = 32;
static_assert(kMaxSmallSize * kMaxPanelRows <= kSmallCellThreads);

FRESHET_HD unsigned panel_rows(unsigned size) {
  return size * kMaxPanelRows <= kMaxPanelCells ? kMaxPanelRows : kMaxPanelRows / 2;
}
static_assert(kMaxInversionSize * kMaxPanelRows / 2 <= kMaxPanelCells);

// The rows that a round eliminates with: none once a matrix is done.
struct Panel {
  __device__ Panel(unsigned size, unsigned round)
      : first(min(size, round * panel_rows(size))), rows(min(panel_rows(size), size - first)) {}

  unsigned first;
  unsigned rows;
};

// (start + the sum of a[i] * b[i]) / 2^256, by Montgomery's reduction, which takes far fewer additions than
// an exact one. The divisor does no harm, because the scale gets it too. Factors are below 2 q, so
// with five terms the sum is below 2^254 before its last reduction.
template <unsigned Terms>
__device__ Scalar32 scaled_sum(const Scalar32 (&a)[Terms], const Scalar32 (&b)[Terms],
                               const Scalar32& start = {}) {
  static_assert(Terms <= 5);
  const auto q = Modulus<8>::of(low_limbs<8>(Scalar::modulus()));
  MontgomerySum<8> sum(start);
#pragma unroll
  for (int row = 0; row < 8; ++row) {
#pragma unroll
    for (unsigned i = 0; i < Terms; ++i) sum.add_row(a[i], b[i][row]);
    sum.reduce_row(q.value, sum.lowest_limb() * q.negated_inverse);
  }
  return scalar32::reduced(sum.total());
}

// Below 2 q.
__device__ Scalar32 loose_sum(Cell a, Cell b) {
  add_into(a.value, b.value);
  return a.value;
}

// Minus the sum of the products of cells 2 k and 2 k + 1, of the first `count`.
__device__ Scalar32 pair_terms(const Cell* cells, unsigned stride, unsigned count) {
  WeightedSum<8> sum;
#pragma unroll 1
  for (unsigned k = 0; k < count; k += 2)
    sum.add(Cell(cells[k * stride]).value, Cell(cells[(k + 1) * stride]).value);
  return scalar32::negated(sum.reduce_to_limbs());
}

__device__ void load_cells(const InversionTask& task, unsigned first, unsigned stride) {
  for (unsigned index = first; index < task.size * task.size; index += stride) {
    Cell cell;
#pragma unroll
    for (unsigned i = 0; i < 8; ++i) {
      cell.value[i] = i < task.limbs_each ? task.matrix[index * task.limbs_each + i] : 0;
    }
    task.cells[index] = cell;
  }
  if (first != 0) return;
  task.state->scale = {{{1}}};
  task.state->singular = false;
}

// By one block, with a thread for each cell. False if the matrix is singular. With the scale s and the pivot
// d, a step is
//   cell = d * cell - (its row's cell in the pivot column) * (its column's cell in the pivot row).
// The pivot column makes room for a column of the inverse: in it and in the pivot row, cells count as zero,
// and the two factors that would be d are -s and s. Pivots are sought along the row, so no row ever moves.
__device__ bool eliminate_panel(const InversionTask& task, Panel panel) {
  __shared__ Cell pivot_row[2][kMaxInversionSize];  // Steps alternate between two, as they do for the scale.
  __shared__ Cell scales[2];
  __shared__ Cell minus_pivot_column[kMaxPanelRows];
  __shared__ unsigned pivots[kMaxPanelRows];
  __shared__ bool taken[kMaxInversionSize];
  InversionState& state = *task.state;
  const unsigned size = task.size;
  const unsigned row = threadIdx.x / size;
  const unsigned column = threadIdx.x % size;
  const bool in_panel = row < panel.rows;
  const bool keeps_scale = threadIdx.x + 1 == blockDim.x;  // In a small matrix it has no cell.

  Scalar32 cell = in_panel ? task.cells[panel.first * size + threadIdx.x].value : Scalar32{};
  if (keeps_scale) state.outer_scale = scales[0] = state.scale;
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
      return false;
    }
    const Cell& scale = scales[step % 2];
    if (column == pivot && in_panel) {
      minus_pivot_column[row].value = row == step ? scale.value : scalar32::negated(cell);
      may_pivot = false;
    }
    __syncthreads();

    const Cell& lead = pivot_row[step % 2][pivot];
    if (in_panel) {
      if (row == step || column == pivot) cell = {};
      const Cell& in_pivot_row = column == pivot ? scale : pivot_row[step % 2][column];
      cell = scaled_sum({cell, minus_pivot_column[row].value}, {lead.value, in_pivot_row.value});
    }
    if (keeps_scale) {
      scales[(step + 1) % 2].value = scaled_sum({scale.value}, {lead.value});
      state.pivot_column[panel.first + step] = pivot;
    }
  }

  if (row < panel_rows(size)) state.panel[threadIdx.x].value = cell;  // Zeros fill a short panel.
  if (keeps_scale) state.panel_scale = scales[panel.rows % 2];
  __syncthreads();
  return true;
}

// What applying the panel needs besides, by the same block: the columns' terms and the next scale.
__device__ void finish_panel(const InversionTask& task, Panel panel) {
  InversionState& state = *task.state;
  if (threadIdx.x < task.size) {
    state.column_terms[threadIdx.x].value = pair_terms(state.panel + threadIdx.x, task.size, panel.rows);
  } else if (threadIdx.x == blockDim.x - 3 * kWarpThreads) {
    state.scale.value = scaled_sum({state.outer_scale.value}, {state.panel_scale.value});
  }
}

// The same step with all of a panel's rows at once, so a cell is reduced once for the lot. By Winograd's
// identity,
//   f0 p0 + f1 p1 = (f0 + p1) (f1 + p0) - f0 f1 - p0 p1,
// where the last two terms serve a whole row and a whole column. That halves the products.
template <unsigned Pairs>
__device__ Scalar32 applied(const Cell& cell, const Cell& panel_scale, const Cell* factors,
                            const Cell* panel_column, unsigned size, const Scalar32& terms) {
  Scalar32 a[Pairs + 1] = {Cell(cell).value};
  Scalar32 b[Pairs + 1] = {Cell(panel_scale).value};
#pragma unroll
  for (unsigned k = 0; k < Pairs; ++k) {
    a[k + 1] = loose_sum(factors[2 * k], panel_column[(2 * k + 1) * size]);
    b[k + 1] = loose_sum(factors[2 * k + 1], panel_column[2 * k * size]);
  }
  return scaled_sum(a, b, terms);
}

// For up to `Rows` rows. The panel's own are only brought to the new scale. `meanwhile` runs while one warp
// works out the rows' terms.
template <unsigned Rows, unsigned CellThreads, class Meanwhile>
__device__ void apply_panel(const InversionTask& task, Panel panel, unsigned first_row, Meanwhile meanwhile) {
  __shared__ Cell factors[Rows][kMaxPanelRows];
  __shared__ Cell row_terms[Rows];
  const InversionState& state = *task.state;
  const unsigned size = task.size;
  const unsigned rows = min(Rows, size - first_row);
  Cell* cells = task.cells + first_row * size;

  if (const unsigned row = threadIdx.x / kMaxPanelRows, k = threadIdx.x % kMaxPanelRows; row < rows) {
    factors[row][k] = {};
    if (k < panel.rows) {
      Cell& in_pivot_column = cells[row * size + state.pivot_column[panel.first + k]];
      factors[row][k].value = scalar32::negated(in_pivot_column.value);
      in_pivot_column = {};
    }
  }
  __syncthreads();
  if (const unsigned row = CellThreads - 1 - threadIdx.x; row < rows) {
    row_terms[row].value = pair_terms(factors[row], 1, panel.rows);
  }
  meanwhile();
  __syncthreads();

  if (threadIdx.x >= CellThreads) return;
  for (unsigned i = threadIdx.x; i < rows * size; i += CellThreads) {
    const unsigned row = i / size;
    const Cell* panel_column = state.panel + i % size;
    const unsigned row_in_panel = first_row + row - panel.first;
    if (row_in_panel < panel.rows) {
      cells[i].value =
          scaled_sum({Cell(panel_column[row_in_panel * size]).value}, {Cell(state.outer_scale).value});
      continue;
    }
    const Scalar32 terms = loose_sum(row_terms[row], state.column_terms[i % size]);
    if (panel.rows > kMaxPanelRows / 2) {
      cells[i].value =
          applied<kMaxPanelRows / 2>(cells[i], state.panel_scale, factors[row], panel_column, size, terms);
    } else {
      cells[i].value =
          applied<kMaxPanelRows / 4>(cells[i], state.panel_scale, factors[row], panel_column, size, terms);
    }
  }
}

// Divides by the scale and undoes the pivoting: if row i found its pivot in column p(i), then cell (i, p(j))
// is cell (p(i), j) of the inverse. For up to kExtractRows wanted rows. One thread may just have written
// `inverse_scale`.
__device__ void extract_inverse(const InversionTask& task, unsigned first_wanted, const Cell& inverse_scale) {
  __shared__ std::uint8_t pivot_row[kMaxInversionSize];
  const InversionState& state = *task.state;
  if (threadIdx.x < task.size) pivot_row[state.pivot_column[threadIdx.x]] = threadIdx.x;
  __syncthreads();

  const unsigned end = min(first_wanted + kExtractRows, task.wanted_count) * task.size;
  for (unsigned i = first_wanted * task.size + threadIdx.x; i < end; i += blockDim.x) {
    const unsigned row = pivot_row[task.wanted[i / task.size]];
    const Cell cell = task.cells[row * task.size + state.pivot_column[i % task.size]];
    task.result[i].value = scalar32::product(cell.value, inverse_scale.value);
  }
}

__global__ void __launch_bounds__(kSmallThreads) invert_small(const InversionTask* tasks) {
  __shared__ Cell inverse_scale;
  const InversionTask task = tasks[blockIdx.x];
  load_cells(task, threadIdx.x, blockDim.x);
  for (unsigned round = 0; Panel(task.size, round).rows > 0; ++round) {
    __syncthreads();
    const Panel panel(task.size, round);
    if (!eliminate_panel(task, panel)) return;
    apply_panel<kMaxSmallSize, kSmallCellThreads>(task, panel, 0, [&] { finish_panel(task, panel); });
  }
  // While the other warps still apply the last panel.
  if (threadIdx.x == kSmallCellThreads)
    inverse_scale.value = scalar32::vartime_inverse(task.state->scale.value);
  extract_inverse(task, 0, inverse_scale);
}

// The grids of these four are (tasks, parts of one).
__global__ void __launch_bounds__(kApplyThreads) load_matrices(const InversionTask* tasks) {
  load_cells(tasks[blockIdx.x], blockIdx.y * blockDim.x + threadIdx.x, gridDim.y * blockDim.x);
}

__global__ void __launch_bounds__(kMaxPanelCells)
    eliminate_panels(const InversionTask* tasks, unsigned round) {
  const InversionTask& task = tasks[blockIdx.x];
  const Panel panel(task.size, round);
  if (panel.rows > 0 && !task.state->singular && eliminate_panel(task, panel)) finish_panel(task, panel);
}

__global__ void __launch_bounds__(kApplyThreads, 2) apply_panels(const InversionTask* tasks, unsigned round) {
  const InversionTask task = tasks[blockIdx.x];
  const Panel panel(task.size, round);
  const unsigned first_row = blockIdx.y * kApplyRows;
  if (panel.rows > 0 && first_row < task.size && !task.state->singular) {
    apply_panel<kApplyRows, kApplyThreads>(task, panel, first_row, [] {});
  }
}

__global__ void __launch_bounds__(kExtractThreads) extract_inverses(const InversionTask* tasks) {
  const InversionTask task = tasks[blockIdx.x];
  const unsigned first_wanted = blockIdx.y * kExtractRows;
  if (first_wanted >= task.wanted_count || task.state->singular) return;
  __shared__ Cell inverse_scale;
  if (threadIdx.x == 0) inverse_scale.value = scalar32::vartime_inverse(task.state->scale.value);
  extract_inverse(task, first_wanted, inverse_scale);
}

}  // namespace

void launch_inversions(StreamHandle stream, std::span<const InversionTask> tasks,
                       const InversionTask* on_gpu) {
  const unsigned size = std::ranges::max(tasks, {}, &InversionTask::size).size;
  const unsigned wanted = std::ranges::max(tasks, {}, &InversionTask::wanted_count).wanted_count;
  const unsigned count = tasks.size();
  if (size <= kMaxSmallSize && wanted <= kExtractRows) {
    invert_small<<<count, kSmallThreads, 0, stream>>>(on_gpu);
  } else {
    const dim3 row_groups(count, blocks_for(size, kApplyRows));
    load_matrices<<<row_groups, kApplyThreads, 0, stream>>>(on_gpu);
    // No smaller matrix needs more rounds.
    for (unsigned round = 0; round < blocks_for(size, panel_rows(size)); ++round) {
      eliminate_panels<<<count, kMaxPanelCells, 0, stream>>>(on_gpu, round);
      apply_panels<<<row_groups, kApplyThreads, 0, stream>>>(on_gpu, round);
    }
    const dim3 wanted_groups(count, std::max(1U, blocks_for(wanted, kExtractRows)));
    extract_inverses<<<wanted_groups, kExtractThreads, 0, stream>>>(on_gpu);
  }
  check_launch("inversion");
}

}  // namespace freshet::gpu
