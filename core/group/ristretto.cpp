#include "core/group/ristretto.hpp"

#include "core/group/ristretto_codec.hpp"

namespace freshet::ristretto {
namespace {

Fe51 field_element(const Fe51::Words& words) {
  return Fe51::from_words(words[0], words[1], words[2], words[3]);
}

}  // namespace

std::optional<Point> decode(ByteView encoding) {
  if (encoding.size() != kElementBytes) return std::nullopt;
  const auto words = load_le<Fe51::Words>(encoding.data());
  const Fe51 s = field_element(words);
  Point point{};
  if (s.to_words() != words || !decode_point(s, point)) return std::nullopt;
  return point;
}

Encoding encode(const Point& point) { return std::bit_cast<Encoding>(encode_point(point).to_words()); }

Point from_uniform_bytes(std::span<const std::uint8_t, 64> bytes) {
  return edwards::add(elligator(field_element(load_le<Fe51::Words>(bytes.data()))),
                      elligator(field_element(load_le<Fe51::Words>(bytes.data() + 32))));
}

}  // namespace freshet::ristretto
