#include "daemon/control/stored_receivers.hpp"

#include "core/digest/sha256.hpp"
#include "daemon/base/proto_bytes.hpp"

namespace freshet::control {
namespace {

std::string tag_of_link(const proto::StoredShare& record) {
  return proto_field(sha256(bytes_of(record.link())));
}

std::int64_t unix_seconds_now() {
  return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

NodeId node_in(const std::string& field) {
  return {to_array<sizeof(Digest)>(bytes_of(field), "a node ID has the wrong length")};
}

}  // namespace

void store_receivers(const status::ProgressTable::Entries& receivers, proto::StoredShare& record) {
  record.set_receivers_of(tag_of_link(record));
  record.clear_receivers();
  for (const auto& [node, entry] : receivers) {
    proto::StoredShare::Receiver& stored = *record.add_receivers();
    stored.set_node(proto_field(node.bytes));
    stored.set_address(entry.address.text());
    stored.set_blocks(entry.blocks);
    stored.set_host(entry.host);
    stored.set_unix_seconds(unix_seconds_now() -
                            static_cast<std::int64_t>(to_seconds(Clock::now() - entry.heard)));
    stored.set_has_left(entry.has_left);
    if (entry.source) stored.set_source(proto_field(entry.source->bytes));
  }
}

status::ProgressTable::Entries stored_receivers(const proto::StoredShare& record) {
  status::ProgressTable::Entries receivers;
  if (record.receivers_of() != tag_of_link(record)) return receivers;
  for (const proto::StoredShare::Receiver& stored : record.receivers()) {
    const std::chrono::seconds age(
        std::max<std::int64_t>(0, unix_seconds_now() - static_cast<std::int64_t>(stored.unix_seconds())));
    status::ProgressTable::Entry& entry = receivers[node_in(stored.node())];
    entry = {.blocks = stored.blocks(),
             .heard = Clock::now() - age,
             .has_left = stored.has_left(),
             .host = stored.host()};
    if (!stored.source().empty()) entry.source = node_in(stored.source());
    try {
      entry.address =
          resolve(HostPort::parse(stored.address()).value_or(HostPort{}), Lookup::kLocalOnly).at(0);
    } catch (const Error&) {
      entry.address = {};  // Its interface has gone. It is listed, but never probed.
    }
  }
  return receivers;
}

}  // namespace freshet::control
