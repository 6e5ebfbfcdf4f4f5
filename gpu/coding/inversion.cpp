#include "gpu/coding/inversion.hpp"

#include "core/coding/words.hpp"
#include "gpu/coding/inversion_kernels.hpp"

namespace freshet::gpu {

static_assert(kMaxInversionSize == kMaxGenerationBlocks && sizeof(Cell) == sizeof(Scalar));

Inverses enqueue_inversions(StreamContext& lane, std::span<const DecodeJob> jobs, GpuCoefficients vectors) {
  std::size_t cell_count = 0;
  std::size_t result_count = 0;
  std::vector<std::uint32_t> wanted_rows;
  for (const DecodeJob& job : jobs) {
    const std::size_t size = job.vectors.rows();
    require(size > 0 && size <= kMaxInversionSize && size == job.vectors.columns(),
            "a decode job has a square matrix of 1 to 256 rows");
    for (const std::size_t block : job.wanted) {
      require(block < size, "a wanted block is in its generation");
      wanted_rows.push_back(static_cast<std::uint32_t>(block));
    }
    cell_count += size * size;
    result_count += size * job.wanted.size();
  }

  auto* cells = lane.scratch<Cell>(cell_count);
  const std::uint32_t* wanted = lane.upload(wanted_rows);
  auto* states = lane.scratch<InversionState>(jobs.size());
  auto* result = lane.scratch<Cell>(result_count);
  const std::span<bool> singular = lane.mapped<bool>(jobs.size());
  std::ranges::fill(singular, false);
  const Inverses inverses{reinterpret_cast<const std::uint32_t*>(result), singular};

  std::vector<InversionTask> tasks;
  tasks.reserve(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const std::size_t size = jobs[i].vectors.rows();
    const std::size_t wanted_count = jobs[i].wanted.size();
    tasks.push_back({.matrix = vectors.limbs,
                     .cells = cells,
                     .state = states + i,
                     .wanted = wanted,
                     .result = result,
                     .singular = &singular[i],
                     .limbs_each = vectors.limbs_each,
                     .size = static_cast<unsigned>(size),
                     .wanted_count = static_cast<unsigned>(wanted_count)});
    vectors.limbs += size * size * vectors.limbs_each;
    cells += size * size;
    wanted += wanted_count;
    result += size * wanted_count;
  }
  launch_inversions(lane.stream(), tasks, lane.upload(tasks));
  return inverses;
}

std::size_t inversion_bytes(const DecodeJob& job) {
  return sizeof(InversionState) +
         (2 * job.vectors.rows() + job.wanted.size()) * job.vectors.columns() * sizeof(Cell);
}

}  // namespace freshet::gpu
