#include "daemon/hub/hub.hpp"

#include <future>
#include <thread>
#include <utility>

#include "daemon/base/log.hpp"

namespace freshet::hub {
namespace {

using namespace std::chrono_literals;

// Each takes up to three threads and a descriptor.
constexpr std::size_t kMaxTransfers = 256;
constexpr Duration kSweepInterval = 250ms;
constexpr Duration kListingWait = 1s;

}  // namespace

Hub::Hub(session::Node& node, const Options& options)
    : node_(node),
      store_(std::make_shared<Store>(options.store, options.store_bytes)),
      catalog_(options.origin, origin_, store_, [this](const Digest& key) { return ask_fleet(key); }),
      hashing_(node.workers().size()),
      context_{node, origin_, nullptr, threads_, hashing_},
      sweep_(node.loop(),
             [this] {
               std::erase_if(transfers_, [](const auto& entry) { return entry.second->is_over(); });
               if (!transfers_.empty()) sweep_.wake_by(Clock::now() + kSweepInterval);
             }),
      threads_(4 * kMaxTransfers) {
  if (options.fleet_key_file.empty()) return;
  context_.fleet = &fleet_.emplace(node, read_fleet_key(options.fleet_key_file), node.options().peers,
                                   static_cast<Fleet::Listener&>(*this));
}

Hub::~Hub() { transfers_.clear(); }

std::shared_ptr<Blob> Hub::open(const WantedFile& wanted) {
  const std::scoped_lock lock(opening_);
  std::erase_if(arriving_, [](const auto& entry) {
    const std::shared_ptr<Blob> blob = entry.second.lock();
    return !blob || blob->progress().failure || blob->progress().is_settled;
  });
  if (const auto found = arriving_.find(wanted.key); found != arriving_.end()) {
    if (std::shared_ptr<Blob> blob = found->second.lock()) return blob;
  }
  if (std::optional<File> stored = store_->open(wanted.key);
      stored && std::cmp_equal(stored->status().st_size, wanted.size))
    return std::make_shared<Blob>(wanted.key, std::move(*stored), store_);
  if (arriving_.size() >= kMaxTransfers)
    throw HubError(http_status::kTooManyRequests, "256 files are arriving already; try again");
  auto blob = std::make_shared<Blob>(wanted.key, wanted.size, store_);
  arriving_[wanted.key] = blob;
  node_.loop().post([this, blob, wanted] { start(blob, wanted); });
  return blob;
}

void Hub::start(std::shared_ptr<Blob> blob, std::optional<WantedFile> wanted) {
  // A data set may have very many small files, and each that lingers has a descriptor.
  if (transfers_.size() >= kMaxTransfers)
    std::erase_if(transfers_, [](const auto& entry) { return entry.second->is_idle(); });
  std::shared_ptr<Transfer>& transfer = transfers_[blob->key()];
  transfer.reset();
  transfer = std::make_shared<Transfer>(context_, std::move(blob), std::move(wanted));
  transfer->start();
  sweep_.wake_by(Clock::now() + kSweepInterval);
}

void Hub::use_store(std::function<std::function<void()>()> work) {
  threads_.post([this, work = std::move(work)] {
    try {
      node_.loop().post(within_memory(work));
    } catch (const Error& error) {
      log::warn("{}", error.what());
    }
  });
}

void Hub::on_wanted(const Digest& key) {
  if (const auto found = transfers_.find(key); found != transfers_.end()) return found->second->on_wanted();
  if (!store_->has(key)) return;
  use_store([this, key] {
    std::optional<File> stored = store_->open(key);
    return [this, key, blob = stored ? std::make_shared<Blob>(key, std::move(*stored), store_) : nullptr] {
      if (blob && !transfers_.contains(key) && transfers_.size() < 2 * kMaxTransfers)
        start(blob, std::nullopt);
    };
  });
}

void Hub::on_offer_changed(const Digest& key) {
  if (const auto found = transfers_.find(key); found != transfers_.end()) found->second->wake();
}

void Hub::on_listing_wanted(const Digest& key) {
  if (!store_->has(key)) return;
  use_store([this, key] {
    return [this, key, listing = catalog_.stored_listing(key)] {
      if (listing) fleet_->pass_listing(key, *listing);
    };
  });
}

std::optional<std::string> Hub::ask_fleet(const Digest& key) {
  if (!fleet_) return std::nullopt;
  std::this_thread::sleep_until(fleet_->ready_at());
  const auto answer = std::make_shared<std::promise<std::string>>();
  std::future<std::string> listing = answer->get_future();
  node_.loop().post([this, key, answer] {
    fleet_->ask_for_listing(key, [answer](const std::string& text) { answer->set_value(text); });
  });
  return listing.wait_for(kListingWait) == std::future_status::ready ? std::optional(listing.get())
                                                                     : std::nullopt;
}

Hub::Counters Hub::counters() const {
  return {origin_.bytes_downloaded(), context_.bytes_from_peers, fleet_ ? fleet_->peer_count() : 0};
}

bool Hub::is_serving() const {
  return std::ranges::any_of(transfers_, [](const auto& entry) { return entry.second->is_serving(); });
}

}  // namespace freshet::hub
