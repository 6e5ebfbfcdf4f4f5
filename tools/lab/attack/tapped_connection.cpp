#include "tools/lab/attack/tapped_connection.hpp"

#include "daemon/base/overloaded.hpp"

namespace freshet::lab {

std::shared_ptr<const TapContext> watch_store(session::ShareSettings& settings) {
  const auto context = std::make_shared<TapContext>();
  if (!settings.open_store) return context;
  settings.open_store = [open = settings.open_store, context](const manifest::Manifest& manifest,
                                                              Backend& backend, const std::stop_token& stop) {
    *context = {manifest.geometry()};
    return open(manifest, backend, stop);
  };
  return context;
}

void TappedConnection::start(PeerId peer, Handler& handler) {
  peer_ = peer;
  handler_ = &handler;
  inner_->start(peer, *this);
}

void TappedConnection::close() {
  handler_ = nullptr;
  inner_->close();
}

void TappedConnection::cut() {
  if (handler_ != nullptr) handler_->on_closed(peer_, "the connection was cut");
}

void TappedConnection::send_control(const protocol::Control& message) {
  protocol::Control amended = message;
  amend_outgoing(amended);
  if (const auto* update = std::get_if<protocol::Update>(&amended)) {
    for (const protocol::Offer& offer : update->offers) offers_[offer.id] = offer;
    for (const RequestId request : update->rejects) requests_.erase(request);
  }
  inner_->send_control(amended);
}

void TappedConnection::note_requests(const protocol::Update& update) {
  for (const OfferId offer : update.declines) offers_.erase(offer);
  for (const protocol::Request& request : update.requests) {
    Packet& packet = requests_[request.id] = {request.id, request.generation};
    std::visit(Overloaded{[&](OfferId id) {
                            auto offer = offers_.extract(id);
                            validate(!offer.empty(), "an answer is to no open offer");
                            packet = {request.id, offer.mapped().generation,
                                      std::move(offer.mapped().vector)};
                          },
                          [&](const auto& name) { packet.vector = name; }},
               request.packet);
  }
}

void TappedConnection::on_control(PeerId peer, protocol::Control message) {
  if (const auto* update = std::get_if<protocol::Update>(&message)) note_requests(*update);
  amend_incoming(message);
  handler_->on_control(peer, std::move(message));
}

void TappedConnection::send_packets(std::vector<net::OutgoingPacket> packets) {
  std::vector<net::OutgoingPacket> amended;
  for (auto& [request, content] : packets) {
    const auto packet = requests_.extract(request);
    require(!packet.empty(), "what is sent was asked for");
    if (PayloadRef payload = amend_payload(packet.mapped(), std::get<PayloadRef>(std::move(content))))
      amended.push_back({request, std::move(payload)});
  }
  inner_->send_packets(std::move(amended));
}

Coefficients TappedConnection::full_vector(const Packet& packet) const {
  const std::size_t blocks = geometry().blocks_in(packet.generation);
  return std::visit(Overloaded{[&](protocol::SourceBlock block) { return unit_vector(blocks, block.within); },
                               [&](const VectorSeed& seed) { return expand_vector_seed(seed, blocks); },
                               [](const Coefficients& vector) { return vector; }},
                    packet.vector);
}

}  // namespace freshet::lab
