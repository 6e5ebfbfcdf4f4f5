#include "daemon/control/imports.hpp"

#include "daemon/base/text.hpp"
#include "daemon/control/shares.hpp"
#include "daemon/hub/checkout.hpp"
#include "daemon/hub/mirror.hpp"
#include "daemon/session/file_shares.hpp"

namespace freshet::control {

Imports::Imports(session::Node& node, Options options, Path download_folder)
    : node_(node), options_(std::move(options)), download_folder_(std::move(download_folder)) {
  if (!options_.hub.fleet_key_file.empty()) hub();
  if (options_.mirror)
    mirror_ = std::make_unique<hub::Mirror>(hub(), *options_.mirror, options_.mirror_hosts);
}

Imports::~Imports() { stop_.request_stop(); }

hub::Hub& Imports::hub() {
  if (!hub_) hub_ = std::make_unique<hub::Hub>(node_, options_.hub);
  return *hub_;
}

Path Imports::target_of(const proto::Request::Import& request, const std::string& name) const {
  if (!request.path().empty()) return absolute_path(request.path());
  if (!manifest::is_plain_name(name)) throw Error("the address ends in no file name; give one with -o");
  return absolute_path((download_folder_.empty() ? Path(request.folder()) : download_folder_) / name);
}

void Imports::start(const proto::Request::Import& request, const Server::Answer& answer) {
  if (hub::looks_like_url(request.source())) {
    if (!request.sha256().empty() &&
        (request.sha256().size() != 2 * sizeof(Digest) || !hub::is_object_id(request.sha256())))
      throw Error("a SHA-256 has 64 hex digits; copy it again");
    return run(
        [this, request](const std::stop_token& stop) {
          const std::string name = hub::file_name_in(request.source());
          Path target = target_of(request, name);
          if (!request.path().empty() && session::names_folder(request.path()) &&
              manifest::is_plain_name(name))
            target /= name;
          hub::download_url(request.source(), request.sha256(), target, request.updates(), stop);
          proto::Reply::Imported imported;
          imported.set_path(target);
          return imported;
        },
        answer);
  }
  run(
      [this, request, &hub = hub(),
       revision = hub::Revision::parse(request.source())](const std::stop_token& stop) {
        hub::CheckoutProgress progress;
        const hub::CheckoutResult result = hub::check_out(
            hub,
            {revision, request.token(), to_filter(request.filter()),
             target_of(request, revision.short_name()), request.fills_hub_cache(), request.updates()},
            progress, stop);
        proto::Reply::Imported imported;
        imported.set_path(result.folder);
        imported.set_commit(result.commit);
        imported.set_bytes(progress.total_bytes);
        imported.set_bytes_found(progress.found_bytes);
        return imported;
      },
      answer);
}

void Imports::run(std::function<proto::Reply::Imported(const std::stop_token&)> work,
                  const Server::Answer& answer) {
  threads_.post([this, work = std::move(work), answer] {
    proto::Reply reply;
    try {
      *reply.mutable_imported() = work(stop_.get_token());
    } catch (const std::exception& error) {
      reply = error_reply(error.what());
    }
    node_.loop().post([answer, reply] { answer(reply); });
  });
}

void Imports::report(proto::Node& node) const {
  if (!hub_) return;
  const hub::Hub::Counters counters = hub_->counters();
  proto::Node::Hub& report = *node.mutable_hub();
  report.set_bytes_from_origin(counters.bytes_from_origin);
  report.set_bytes_from_peers(counters.bytes_from_peers);
  report.set_fleet_peers(static_cast<std::uint32_t>(counters.fleet_peers));
  report.set_store_bytes(hub_->store().bytes());
  report.set_store_limit_bytes(hub_->store().limit_bytes());
  if (!mirror_) return;
  report.set_mirror(mirror_->listener().text());
  report.set_bytes_served(mirror_->bytes_served());
}

}  // namespace freshet::control
