#include "daemon/hub/pieces.hpp"

#include "daemon/base/log.hpp"
#include "daemon/manifest/publish.hpp"
#include "daemon/session/session.hpp"

namespace freshet::hub {
namespace {

using namespace std::chrono_literals;

// Each piece costs every node a manifest and a table of generators, but nothing spreads until its piece is
// cut.
constexpr Duration kFirstPieceTime = 500ms;
constexpr Duration kPieceTime = 2s;
constexpr std::uint64_t kFirstPieceBytes = std::uint64_t{16} << 20;
constexpr std::uint64_t kMaxPieceBytes = std::uint64_t{256} << 20;
constexpr std::size_t kPiecesAtOnce = 4;
constexpr std::size_t kPiecesKept = 64;  // To serve nodes that are behind.

// That table grows with the block, so a small piece gets small blocks.
std::uint32_t block_words_for(std::uint64_t piece_bytes) {
  constexpr std::uint64_t kBlocks = 64;
  return static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(piece_bytes / kSourceWordBytes / kBlocks, 128, manifest::kDefaultBlockWords));
}

class Region final : public storage::Stream {
 public:
  Region(std::shared_ptr<Blob> blob, Blob::Turn turn, std::uint64_t start)
      : blob_(std::move(blob)), turn_(turn), start_(start) {}

  [[nodiscard]] Path scratch_folder() const override { return folder_of(blob_->file().path()); }
  [[nodiscard]] bool read(std::uint64_t offset, MutableBytes out) const override {
    return blob_->file().read_at(start_ + offset, out) == out.size();
  }
  void write(std::uint64_t offset, std::span<const ByteView> pieces) override {
    blob_->write(turn_, start_ + offset, pieces);
  }
  void on_changed(std::uint64_t /*offset*/, std::size_t /*size*/) override {
    throw Error("a piece differs from what had arrived before");
  }

 private:
  std::shared_ptr<Blob> blob_;
  Blob::Turn turn_;
  std::uint64_t start_;
};

}  // namespace

void cut_pieces(const Blob& blob, Backend& backend, WorkerPool& workers, const OnPiece& on_piece,
                const std::stop_token& stop) {
  const std::uint32_t attempt = blob.progress().attempt;
  // Even from a slow origin, an offer has room for all of them.
  const std::uint64_t least = ceil_div(blob.size(), kMaxPiecesInOffer);
  for (std::uint64_t start = 0; start < blob.size();) {
    const std::uint64_t most =
        std::min(blob.size(), start + std::max(least, std::clamp(start, kFirstPieceBytes, kMaxPieceBytes)));
    const Blob::Progress now = blob.wait(
        [&](const Blob::Progress& progress) {
          return progress.arrived >= most || progress.attempt != attempt;
        },
        Clock::now() + (start == 0 ? kFirstPieceTime : kPieceTime), stop);
    if (stop.stop_requested() || now.failure || now.attempt != attempt) return;
    const std::uint64_t end = std::min(now.arrived, most);
    if (end < std::min(most, start + least)) continue;
    manifest::FileTable table{{.mode = S_IRUSR, .size = end - start}};
    const auto read = [&](std::uint64_t offset, MutableBytes out) {
      if (blob.file().read_at(start + offset, out) != out.size())
        throw Error(fmt::format("{} was cut short", blob.file().path().native()));
    };
    on_piece(end, manifest::Manifest::whole(manifest::publish(
                      table, {read}, {.block_words = block_words_for(end - start)}, backend, workers)));
    start = end;
  }
}

PieceShares::PieceShares(session::Node& node, const Fleet& fleet, std::shared_ptr<Blob> blob,
                         Fleet::OfferRef offer, std::function<void()> on_change)
    : node_(node),
      fleet_(fleet),
      blob_(std::move(blob)),
      offer_(std::move(offer)),
      on_change_(std::move(on_change)) {}

PieceShares::~PieceShares() {
  for (const Share& share : shares_) node_.remove_share(*share.session);
}

void PieceShares::serve(std::shared_ptr<manifest::Manifest> manifest) {
  add(offer_->pieces.size() - 1, {}, std::move(manifest));
  ++advanced_;
}

void PieceShares::add(std::size_t piece, Blob::Turn turn, std::shared_ptr<manifest::Manifest> manifest) {
  Share& share = shares_.emplace_back(Share{piece});
  session::ShareSettings settings{.ticket = fleet_.ticket_of(*offer_, piece),
                                  .engine = {.holds_everything = manifest != nullptr}};
  settings.manifest = std::move(manifest);
  if (offer_->address) settings.hints = {*offer_->address};
  settings.open_store = [blob = blob_, turn, range = offer_->pieces[piece]](const manifest::Manifest& opened,
                                                                            Backend& backend,
                                                                            const std::stop_token& /*stop*/) {
    if (opened.geometry().stream_bytes != range.end - range.start)
      throw Error("a piece is not as long as its offer says");
    return session::OpenedStore{storage::open_block_store(
        opened, std::make_shared<Region>(blob, turn, range.start), backend, session::kBlockCacheBytes)};
  };
  settings.on_ban = [](const session::Ban& /*ban*/) {};
  settings.on_complete = [this, &share] {
    share.is_whole = true;
    on_change_();
  };
  settings.on_failure = [this](const Error& error) {
    log::info("a piece of a file from the hub has failed: {}", error.what());
    has_failed_ = true;
    on_change_();
  };
  share.session = &node_.add_share(std::move(settings));
}

std::uint64_t PieceShares::fetch(Blob::Turn turn) {
  const std::uint64_t before = blob_->progress().arrived;
  for (; is_fetching() && shares_[advanced_].is_whole; ++advanced_)
    blob_->advance(turn, offer_->pieces[shares_[advanced_].piece].end);
  for (; advanced_ > kPiecesKept; --advanced_) {
    node_.remove_share(*shares_.front().session);
    shares_.pop_front();
  }
  for (; next_piece_ < offer_->pieces.size() && shares_.size() - advanced_ < kPiecesAtOnce; ++next_piece_) {
    if (offer_->pieces[next_piece_].end > before) add(next_piece_, turn, nullptr);
  }
  return blob_->progress().arrived - before;
}

bool PieceShares::is_busy() const {
  return std::ranges::any_of(shares_, [](const Share& share) { return share.session->is_busy(); });
}

std::uint64_t PieceShares::bytes_under_way() const {
  std::uint64_t bytes = 0;
  for (std::size_t i = advanced_; i < shares_.size(); ++i) bytes += shares_[i].session->status().held_bytes;
  return bytes;
}

}  // namespace freshet::hub
