#include "core/group/group.hpp"

#include "core/group/modp.hpp"

namespace freshet {

bool Group::are_elements(ByteView encodings) const {
  const std::size_t size = element_bytes();
  if (encodings.size() % size != 0) return false;
  for (std::size_t at = 0; at < encodings.size(); at += size) {
    if (!is_element(encodings.subspan(at, size))) return false;
  }
  return true;
}

std::span<const Group* const> all_groups() {
  static const std::array<const Group*, 3> groups{&ristretto255(), &modp2048(), &modp1024()};
  return groups;
}

const Group* find_group(GroupId id) {
  const auto groups = all_groups();
  const auto found = std::ranges::find(groups, id, &Group::id);
  return found == groups.end() ? nullptr : *found;
}

}  // namespace freshet
