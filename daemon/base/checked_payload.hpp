#pragma once

#include "core/coding/matrix.hpp"
#include "core/coding/payload.hpp"
#include "daemon/base/ids.hpp"

namespace freshet {

// The payload of a packet that has passed its check, wherever the driver keeps it. Only these and checked
// source blocks can be mixed. The engine holds the handles and never loads one.
class CheckedPayload {
 public:
  virtual ~CheckedPayload() = default;
  [[nodiscard]] virtual PayloadRef load() const = 0;
};
using CheckedRef = std::shared_ptr<const CheckedPayload>;

// One that an earlier fetch checked.
struct StoredPacket {
  Generation generation;
  Coefficients vector;
  CheckedRef payload;
};

}  // namespace freshet
