#include "daemon/multicast/listener.hpp"

namespace freshet::multicast {

bool Listener::receive(Instant now, std::span<const MutableBytes> datagrams) {
  opened_.clear();
  for (const MutableBytes bytes : datagrams) {
    if (const std::optional<Datagram> datagram = cipher_.open(bytes)) opened_.push_back(*datagram);
  }
  if (opened_.empty()) return false;
  const std::scoped_lock lock(mutex_);
  const auto output = [this] { return assembler_.blocks().size() + assembler_.repairable().size(); };
  const std::size_t output_before = output();
  // A probe is answered at once, and so is the first datagram after a silence.
  const bool is_first = now - assembler_.counts().highest_came > kReportInterval;
  try {
    for (const Datagram& datagram : opened_) assembler_.add(now, datagram);
  } catch (const InvalidData&) {
    has_met_forgery_ = true;
  } catch (const std::bad_alloc&) {
    return false;  // They are lost.
  }
  return is_first || has_met_forgery_ || output() > output_before;
}

}  // namespace freshet::multicast
