#include "tools/common/table.hpp"

#include <algorithm>

#include "daemon/base/json_line.hpp"
#include "daemon/base/text.hpp"

namespace freshet::tools {
namespace {

// In characters of UTF-8.
std::size_t cell_width(std::string_view cell) {
  return std::ranges::count_if(cell, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void print_table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], cell_width(row[i]));
  }
  for (const Row& row : rows) {
    std::string line = row.front() + std::string(widths.front() - cell_width(row.front()), ' ');
    for (std::size_t i = 1; i + 1 < row.size(); ++i)
      line += std::string(2 + widths[i] - cell_width(row[i]), ' ') + row[i];
    print_line(row.back().empty() ? line : fmt::format("{}  {}", line, row.back()));
  }
}

}  // namespace freshet::tools
