// How messages follow one another on a control connection.
#pragma once

#include <optional>

#include "core/util/error.hpp"
#include "daemon/base/ids.hpp"

namespace freshet::protocol {

inline constexpr std::size_t kFrameHeaderBytes = 8;  // The body's length, then its stream.
inline constexpr StreamId kSignalStream{};

struct Frame {
  StreamId stream;
  ByteView body;
};

inline void append_frame(Bytes& out, StreamId stream, ByteView body) {
  std::array<std::uint8_t, kFrameHeaderBytes> header{};
  store_le(header.data(), static_cast<std::uint32_t>(body.size()));
  store_le(&header[4], raw(stream));
  append(out, header);
  append(out, body);
}

// Removes the first frame from `bytes`, if all of it is there. Throws InvalidData as soon as its length shows
// it to be too long.
inline std::optional<Frame> take_frame(ByteView& bytes, std::size_t max_body_bytes) {
  if (bytes.size() < sizeof(std::uint32_t)) return std::nullopt;
  const auto length = load_le<std::uint32_t>(bytes.data());
  validate(length <= max_body_bytes, "a message is too long");
  if (bytes.size() < kFrameHeaderBytes + length) return std::nullopt;
  const Frame frame{load_le<StreamId>(&bytes[4]), bytes.subspan(kFrameHeaderBytes, length)};
  bytes = bytes.subspan(kFrameHeaderBytes + length);
  return frame;
}

}  // namespace freshet::protocol
