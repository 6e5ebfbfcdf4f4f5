// Each run in a few figures.
#pragma once

#include <span>

#include "tools/common/table.hpp"
#include "tools/lab/report/statistics.hpp"
#include "tools/lab/sim/runner.hpp"

namespace freshet::lab {

struct Summary {
  explicit Summary(const Outcome& outcome);

  std::size_t survivors = 0;
  std::size_t finished = 0;  // Of the survivors.
  double over_floor;
  Sample totals;
  std::optional<double> median_seconds_to_ban;
};

Estimate estimate_over(std::span<const Run> runs, double (*measure)(const Run&));
bool is_any_cut_off(std::span<const Run> runs);

// Headings, then a row for each variant and defence.
std::vector<tools::Row> summary_table(const Results& results);

// "1.25 s" or "3.4 ms".
std::string human_seconds(double seconds);
// "280 kbit/s" or "1.25 Gbit/s".
std::string human_bit_rate(double bits_per_second);

}  // namespace freshet::lab
