// Runs for programs to read. JSON keys and CSV columns have the same names, and every record ends with the
// settings of its run.
#pragma once

#include <ostream>

#include "tools/lab/sim/runner.hpp"

namespace freshet::lab {

enum class RecordKind { kSample, kFetcher, kSummary };

// Every `sample`, every `fetcher`, then the `summary`.
void print_events(const Run& run);

void write_csv(std::ostream& out, RecordKind kind, std::span<const Run> runs);

}  // namespace freshet::lab
