// Each run in a few figures.
#pragma once

#include <span>

#include "tools/common/table.hpp"
#include "tools/lab/sim/simulation.hpp"

namespace freshet::lab {

struct Summary {
  explicit Summary(const Outcome& outcome);

  std::size_t survivors = 0;
  std::size_t finished = 0;  // Of the survivors.
  double over_floor;
  Sample totals;
  std::optional<double> median_seconds_to_ban;
};

// Headings, then a row for each outcome.
std::vector<tools::Row> summary_table(std::span<const Outcome> outcomes);

// Sentences to go below the table.
std::vector<std::string> summary_notes(const Scenario& scenario, std::span<const Outcome> outcomes);

// "1.25 s" or "3.4 ms".
std::string human_seconds(double seconds);

}  // namespace freshet::lab
