#include "gpu/device/pipeline.hpp"

#include <deque>

namespace freshet::gpu {
namespace {

struct Stage {
  explicit Stage(Device& device) : lane(device) {}

  Finish finish;
  StreamContext lane;  // Last, so that it waits before anything that `finish` owns is freed.
};

void retire_oldest(std::deque<Stage>& stages) {
  Stage& oldest = stages.front();
  oldest.lane.wait();
  if (oldest.finish) oldest.finish();
  stages.pop_front();
}

}  // namespace

void run_pipeline(Device& device, std::size_t items,
                  const std::function<std::size_t(std::size_t)>& item_bytes,
                  const std::function<Finish(StreamContext&, Chunk)>& enqueue, Overlap overlap,
                  std::size_t most_items) {
  const std::size_t most_bytes = device.chunk_bytes();
  std::deque<Stage> stages;
  for (std::size_t first = 0; first < items;) {
    std::size_t count = 1;
    for (std::size_t bytes = item_bytes(first); first + count < items && count < most_items; ++count) {
      bytes += item_bytes(first + count);
      if (bytes >= most_bytes) break;
    }
    if (stages.size() == static_cast<std::size_t>(overlap)) retire_oldest(stages);
    Stage& stage = stages.emplace_back(device);
    stage.finish = enqueue(stage.lane, {first, count});
    first += count;
  }
  while (!stages.empty()) retire_oldest(stages);
}

}  // namespace freshet::gpu
