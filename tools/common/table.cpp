#include "tools/common/table.hpp"

#include <algorithm>

#include "daemon/base/json_line.hpp"
#include "daemon/base/text.hpp"

namespace freshet::tools {

void print_table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    std::string line = row.front() + std::string(widths.front() - row.front().size(), ' ');
    for (std::size_t i = 1; i + 1 < row.size(); ++i)
      line += std::string(2 + widths[i] - row[i].size(), ' ') + row[i];
    print_line(row.back().empty() ? line : fmt::format("{}  {}", line, row.back()));
  }
}

}  // namespace freshet::tools
