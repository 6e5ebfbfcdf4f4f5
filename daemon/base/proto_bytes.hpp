// Between our byte types and Protocol Buffers messages.
#pragma once

#include <limits>

#include "core/util/bytes.hpp"

namespace freshet {

inline std::string proto_field(ByteView bytes) { return std::string(text_of(bytes)); }
inline Bytes field_bytes(const std::string& field) { return {field.begin(), field.end()}; }

// Throws InvalidData.
inline Digest to_digest(const std::string& field) {
  return to_array<sizeof(Digest)>(bytes_of(field), "a key or ID has the wrong length");
}

template <class Message>
Bytes serialize(const Message& message) {
  Bytes bytes(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(bytes.data());
  return bytes;
}

// Throws InvalidData(complaint).
template <class Message>
Message parse(ByteView bytes, const char* complaint) {
  Message message;
  validate(bytes.size() <= std::numeric_limits<int>::max() &&
               message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())),
           complaint);
  return message;
}

}  // namespace freshet
