#include "core/group/group.hpp"

namespace freshet {

std::span<const Group* const> all_groups() {
  static const std::array groups{&ristretto255()};
  return groups;
}

const Group* find_group(GroupId id) {
  const auto groups = all_groups();
  const auto found = std::ranges::find(groups, id, &Group::id);
  return found == groups.end() ? nullptr : *found;
}

}  // namespace freshet
