// What checks cost on one processor or GPU. `bench --save-profile` measures it, and the simulator charges it.
#pragma once

#include <string>
#include <vector>

namespace freshet::lab {

// The time to check a number of packets of the default size.
struct CostCurve {
  struct Point {
    std::size_t packets;
    double seconds;
  };

  // Linear between the points, and in proportion to the packets beyond the last.
  [[nodiscard]] double seconds(std::size_t packets) const;
  // In the largest batch that was measured.
  [[nodiscard]] double seconds_per_packet() const;

  std::vector<Point> points;  // The first is for one packet, and the counts rise.
};

struct GroupCosts {
  // Without figures for batches, a batch costs one hash, which is the least that it could.
  [[nodiscard]] double batch_seconds(std::size_t packets) const;
  [[nodiscard]] double folding_seconds(std::size_t packets) const;

  std::string group;
  CostCurve each;
  CostCurve batch;  // May be empty.
};

struct Profile {
  std::string hardware;
  bool is_gpu = false;  // It runs one check at a time. A processor runs one on each core.
  std::vector<GroupCosts> groups;

  // The first, if the name is empty. Throws Error if there is none.
  [[nodiscard]] const GroupCosts& costs_of(std::string_view group) const;
};

}  // namespace freshet::lab
