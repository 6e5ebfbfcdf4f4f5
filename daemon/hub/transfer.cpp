#include "daemon/hub/transfer.hpp"

#include <utility>

#include "daemon/base/log.hpp"
#include "daemon/hub/file_hash.hpp"

namespace freshet::hub {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTransferTick = 250ms;
constexpr Duration kTimeForBids = 150ms;     // To cross the fleet.
constexpr Duration kTimeForWinner = 1500ms;  // To open its offer.
constexpr Duration kFreshOfferTime = 2s;     // A bid may have crossed it on the way.
// An offer that brings less than so much in so long has stalled. The hub's clients wait 10 s.
constexpr std::uint64_t kLeastProgressBytes = 16 << 10;
constexpr Duration kStallTime = 8s;
constexpr Duration kLingerTime = 10s;
// IDs are free, so after so many faults only the origin is asked.
constexpr int kMaxFaultsOfPeers = 3;
constexpr int kMaxFaultsOfOrigin = 2;

}  // namespace

Transfer::Transfer(TransferContext& context, std::shared_ptr<Blob> blob, std::optional<WantedFile> wanted)
    : context_(context),
      blob_(std::move(blob)),
      wanted_(std::move(wanted)),
      timer_(context.node.loop(), [this] { advance(); }) {}

Transfer::~Transfer() {
  stop_.request_stop();
  drop_source();
  blob_->fail({http_status::kUnavailable, "the daemon is stopping; start it, and try again"});
}

void Transfer::start() {
  wanted_ ? check() : on_wanted();
  wake();
}

bool Transfer::is_over() const {
  const Blob::Progress progress = blob_->progress();
  return progress.failure ||
         (progress.is_settled &&
          Clock::now() - last_needed_ > (context_.fleet != nullptr ? kLingerTime : Duration{}));
}

void Transfer::run(const std::stop_source& stop, std::function<void(const std::stop_token&)> work,
                   std::function<void(Transfer&)> done) {
  context_.threads.post([self = weak_from_this(), &loop = context_.node.loop(), token = stop.get_token(),
                         work = std::move(work), done = std::move(done)]() mutable {
    try {
      within_memory([&] { work(token); });
    } catch (const HubError& error) {
      done = [error](Transfer& transfer) { transfer.fail(error); };
    } catch (const Error& error) {
      done = [cause = HubError(http_status::kServerError, error.what())](Transfer& transfer) {
        transfer.fail(cause);
      };
    }
    loop.post([self, token, done] {
      if (const auto transfer = self.lock(); transfer && done && !token.stop_requested()) done(*transfer);
    });
  });
}

void Transfer::fail(const HubError& error) {
  log::warn("{}", error.what());
  stop_.request_stop();
  drop_source();
  blob_->fail(error);
}

void Transfer::advance() {
  if (stop_.stop_requested()) return;
  const Instant now = Clock::now();
  timer_.wake_by(now + kTransferTick);
  try {
    step(now);
  } catch (const Error& error) {
    fail({http_status::kServerError, error.what()});
  }
}

void Transfer::step(Instant now) {
  const Blob::Progress progress = blob_->progress();
  if (!progress.is_settled || is_serving()) last_needed_ = now;
  if (progress.is_verified) {
    if (shares_ && shares_->has_failed()) drop_source();
    if (bid_at_) contend(now, true);
    return;
  }
  if (progress.arrived == blob_->size()) return;  // Its check is about to end.
  if (shares_ && !is_supplying()) keep_following(now);
  Fleet::OfferRef other = best_offer();
  if (is_supplying()) {
    // Two may have started at once, or have taken over from the same one.
    const bool yields = other && shares_ && other->rank() < shares_->offer()->rank() &&
                        other->end() >= shares_->offer()->end();
    if (yields) follow(std::move(other));
  } else if (!shares_) {
    other ? follow(std::move(other)) : contend(now, false);
  }
}

Fleet::OfferRef Transfer::best_offer() const {
  if (context_.fleet == nullptr || faults_of_peers_ >= kMaxFaultsOfPeers) return nullptr;
  std::vector<Fleet::OfferRef> offers = context_.fleet->live_offers(blob_->key());
  std::erase_if(offers, [this](const Fleet::OfferRef& offer) {
    const auto stalled = stalled_at_.find(offer->id);
    return offer->size != blob_->size() || distrusted_.contains(offer->node) ||
           (stalled != stalled_at_.end() &&
            offer->end() < std::min(offer->size, stalled->second + kLeastProgressBytes));
  });
  return offers.empty() ? nullptr : std::ranges::min(offers, {}, &Fleet::Offer::rank);
}

void Transfer::drop_source() {
  std::exchange(source_stop_, {}).request_stop();
  if (shares_ && !shares_->offer()->address) context_.fleet->end_offer(*shares_->offer());
  shares_.reset();
  is_importing_ = false;
  bid_at_.reset();
}

void Transfer::follow(Fleet::OfferRef offer) {
  drop_source();
  turn_ = blob_->give_turn();
  shares_.emplace(context_.node, *context_.fleet, blob_, std::move(offer), [this] { wake(); });
  progress_mark_ = blob_->progress().arrived;
  last_progress_ = Clock::now();
  wake();
}

void Transfer::keep_following(Instant now) {
  const Fleet::OfferRef offer = shares_->offer();
  if (const std::uint64_t gained = shares_->fetch(turn_); gained > 0) {
    context_.bytes_from_peers += gained;
    suppliers_.insert(offer->node);
  }
  const std::uint64_t arrived = blob_->progress().arrived;
  if (arrived == blob_->size()) return;
  if (const std::uint64_t mark = arrived + shares_->bytes_under_way();
      mark >= progress_mark_ + kLeastProgressBytes) {
    progress_mark_ = mark;
    last_progress_ = now;
  }
  const bool has_stalled = now - last_progress_ > kStallTime;
  // The pieces of a node that has died may still be had from others.
  const bool has_gone =
      offer->has_ended ||
      (!offer->is_alive(now) && (!shares_->is_fetching() || now - last_progress_ > kFreshOfferTime));
  if (!has_stalled && !has_gone && !shares_->has_failed()) return;
  if (shares_->has_failed() || (!has_gone && shares_->is_fetching())) {
    distrusted_.insert(offer->node);
    ++faults_of_peers_;
  } else if (has_stalled) {
    stalled_at_[offer->id] = offer->end();
    if (stalled_at_.size() % kMaxFaultsOfPeers == 0) ++faults_of_peers_;
  }
  log::info("peer {} no longer supplies a file from the hub", offer->node.brief());
  drop_source();
}

void Transfer::on_wanted() {
  const Instant now = last_needed_ = Clock::now();
  const auto is_fresh = [now](const Fleet::OfferRef& offer) {
    return now - offer->first_heard < kFreshOfferTime;
  };
  if (!blob_->progress().is_verified || is_supplying() || bid_at_ ||
      std::ranges::any_of(context_.fleet->live_offers(blob_->key()), is_fresh))
    return;
  contend(now, true);
}

void Transfer::contend(Instant now, bool is_holder) {
  Fleet* fleet = context_.fleet;
  if (fleet != nullptr && now < fleet->ready_at()) return timer_.wake_by(fleet->ready_at());
  if (fleet == nullptr || fleet->peer_count() == 0 || faults_of_peers_ >= kMaxFaultsOfPeers) return supply();
  if (!bid_at_) {
    fleet->bid(blob_->key(), is_holder);
    bid_at_ = now;
  }
  if (now < *bid_at_ + kTimeForBids) return timer_.wake_by(*bid_at_ + kTimeForBids);
  const Fleet::Bid* best = fleet->best_bid(blob_->key());
  const bool has_won =
      best != nullptr && (best->node == context_.node.name().node || distrusted_.contains(best->node));
  if (has_won || (!is_holder && now >= *bid_at_ + kTimeForWinner)) return supply();
  if (is_holder) bid_at_.reset();
}

// The offer starts at the file's first byte, also if some came from another node.
void Transfer::supply() {
  drop_source();
  const bool is_holder = blob_->progress().is_verified;
  if (!is_holder) import_from_origin();
  if (context_.fleet == nullptr) return;
  shares_.emplace(context_.node, *context_.fleet, blob_,
                  context_.fleet->open_offer(blob_->key(), blob_->size(), is_holder), [this] { wake(); });
  run(source_stop_,
      [self = weak_from_this(), blob = blob_, &context = context_](const std::stop_token& stop) {
        const auto offer = [&](std::uint64_t end, const std::shared_ptr<manifest::Manifest>& manifest) {
          context.node.loop().post([self, stop, end, manifest] {
            const auto transfer = self.lock();
            if (!transfer || stop.stop_requested()) return;
            transfer->context_.fleet->add_piece(*transfer->shares_->offer(), end, manifest->content_id());
            transfer->shares_->serve(manifest);
            transfer->last_needed_ = Clock::now();
          });
        };
        cut_pieces(*blob, context.node.backend(), context.hashing, offer, stop);
      });
}

void Transfer::import_from_origin() {
  is_importing_ = true;
  turn_ = blob_->give_turn();
  run(source_stop_, [blob = blob_, turn = turn_, source = wanted_->source,
                     &origin = context_.origin](const std::stop_token& stop) {
    const auto write = [&](std::uint64_t offset, ByteView bytes) {
      blob->write(turn, offset, std::array{bytes});
      blob->advance(turn, offset + bytes.size());
    };
    if (origin.download(source, blob->progress().arrived, true, write, stop) != blob->size())
      throw HubError(
          http_status::kBadGateway,
          fmt::format("{} is shorter than its listing says; check --hub-origin", shown_url(source.url)));
  });
}

void Transfer::check() {
  run(
      stop_,
      [blob = blob_, expected = wanted_->hash](const std::stop_token& stop) {
        FileHash hash(expected, blob->size());
        const auto has_grown = [&](const Blob::Progress& progress) {
          return progress.arrived > hash.position();
        };
        while (hash.position() < blob->size()) {
          const Blob::Progress now = blob->wait(has_grown, Clock::now() + kStallTime, stop);
          if (stop.stop_requested() || now.failure) return;
          hash.read_until(blob->file(), now.arrived, stop);
        }
        if (hash.matches()) blob->commit();
      },
      [](Transfer& transfer) {
        if (!transfer.blob_->progress().is_verified) transfer.on_mismatch();
      });
}

// It cannot be told which of several suppliers lied.
void Transfer::on_mismatch() {
  const std::string url = shown_url(wanted_->source.url);
  ++(suppliers_.empty() ? faults_of_origin_ : faults_of_peers_);
  if (faults_of_origin_ >= kMaxFaultsOfOrigin)
    return fail(
        {http_status::kBadGateway,
         fmt::format("{} does not match the hash in its listing; check the origin and any proxy", url)});
  log::warn("{} came with wrong bytes from {}, and is fetched again", url,
            suppliers_.empty() ? "the origin" : "peer " + suppliers_.begin()->brief());
  distrusted_.merge(std::exchange(suppliers_, {}));
  drop_source();
  blob_->start_again();
  check();
  wake();
}

}  // namespace freshet::hub
