#pragma once

#include <string>
#include <vector>

namespace freshet::tools {

using Row = std::vector<std::string>;

// To stdout. The first and last columns are flush left, the others flush right. Rows are equally long.
void print_table(const std::vector<Row>& rows);

}  // namespace freshet::tools
