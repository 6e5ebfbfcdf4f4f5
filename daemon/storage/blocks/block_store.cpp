#include "daemon/storage/blocks/block_store.hpp"

#include <list>
#include <mutex>
#include <unordered_map>

#include "core/digest/parsha256.hpp"
#include "core/util/adaptive_mutex.hpp"

namespace freshet::storage {
namespace {

// Least recently used first out.
class BlockCache {
 public:
  explicit BlockCache(std::size_t capacity) : capacity_(capacity) {}

  [[nodiscard]] bool is_on() const { return capacity_ > 0; }

  PayloadRef find(BlockIndex block) {
    const std::scoped_lock lock(mutex_);
    const auto found = positions_.find(block);
    if (found == positions_.end()) return nullptr;
    by_age_.splice(by_age_.end(), by_age_, found->second);
    return found->second->second;
  }

  void insert(BlockIndex block, PayloadRef payload) {
    Entries evicted;
    const std::scoped_lock lock(mutex_);
    if (positions_.contains(block)) return;
    positions_[block] = by_age_.emplace(by_age_.end(), block, std::move(payload));
    evicted = evict();
  }

  void set_capacity(std::size_t capacity) {
    Entries evicted;
    const std::scoped_lock lock(mutex_);
    capacity_ = capacity;
    evicted = evict();
  }

 private:
  using Entries = std::list<std::pair<BlockIndex, PayloadRef>>;

  // The caller frees them outside the lock.
  Entries evict() {
    Entries evicted;
    for (; by_age_.size() > capacity_; evicted.splice(evicted.end(), by_age_, by_age_.begin()))
      positions_.erase(by_age_.front().first);
    return evicted;
  }

  std::atomic<std::size_t> capacity_;
  AdaptiveMutex mutex_;
  Entries by_age_;
  std::unordered_map<BlockIndex, Entries::iterator> positions_;
};

class StreamBlocks final : public BlockStore {
 public:
  StreamBlocks(const manifest::Manifest& manifest, std::shared_ptr<Stream> stream, Backend& backend,
               std::size_t cache_bytes, std::shared_ptr<BlockChecksums> checksums)
      : manifest_(manifest),
        geometry_(manifest.geometry()),
        stream_(std::move(stream)),
        backend_(backend),
        zero_block_(manifest.header().zero_blocks > 0 ? copy_to_payload(Bytes(geometry_.block_bytes()))
                                                      : nullptr),
        cache_(blocks_within(cache_bytes)),
        checksums_(checksums ? std::move(checksums) : std::make_shared<BlockChecksums>(geometry_.blocks())) {}

  [[nodiscard]] Path scratch_folder() const override { return stream_->scratch_folder(); }

  Payloads load(std::span<const BlockIndex> blocks, Use use) override {
    Payloads loaded(blocks.size());
    const auto accept = [&](std::size_t i, const PayloadRef& payload) {
      loaded[i] = payload;
      if (use == Use::kRepeatedly) cache_.insert(blocks[i], payload);
    };
    std::vector<std::size_t> doubtful_at;
    Payloads doubtful;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      loaded[i] = manifest_.is_zero(blocks[i]) ? zero_block_ : cache_.find(blocks[i]);
      const PayloadRef payload = loaded[i] ? nullptr : read_block(blocks[i]);
      if (!payload) continue;
      if (checksums_->recognises(blocks[i], used_bytes(blocks[i], payload))) {
        accept(i, payload);
      } else {
        doubtful_at.push_back(i);
        doubtful.push_back(payload);
      }
    }
    const std::vector<Digest> digests = backend_.digest(kBlockDigestParams, doubtful);
    for (std::size_t n = 0; n < doubtful.size(); ++n) {
      const BlockIndex block = blocks[doubtful_at[n]];
      if (digests[n] != manifest_.digest(block)) continue;
      checksums_->remember(block, used_bytes(block, doubtful[n]));
      accept(doubtful_at[n], doubtful[n]);
    }
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      if (!loaded[i]) stream_->on_changed(geometry_.offset_of(blocks[i]), geometry_.bytes_in(blocks[i]));
    }
    return loaded;
  }

  // Neighbours go in one write: a file takes one writer at a time, and blocks do not end on page boundaries.
  void save(std::vector<Block> blocks) override {
    std::ranges::sort(blocks, {}, &Block::index);
    std::vector<ByteView> run;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const ByteView bytes = blocks[i].payload->bytes();
      const std::size_t used = geometry_.bytes_in(blocks[i].index);
      if (!is_all_zero(bytes.subspan(used)))
        throw manifest::ManifestFault("the last block's padding is not zero");
      run.push_back(bytes.first(used));
      if (i + 1 < blocks.size() && raw(blocks[i + 1].index) == raw(blocks[i].index) + 1) continue;
      stream_->write(geometry_.offset_of(blocks[i + 1 - run.size()].index), run);
      run.clear();
    }
    // Without a cache, nobody is expected to ask for them.
    if (!cache_.is_on()) return;
    for (const auto& [index, payload] : blocks) {
      cache_.insert(index, in_host_memory(payload));
      checksums_->remember(index, used_bytes(index, payload));
    }
  }

  void set_cache_bytes(std::size_t bytes) override { cache_.set_capacity(blocks_within(bytes)); }

  [[nodiscard]] Storage& storage() override { return *stream_; }

 private:
  static constexpr std::size_t kBookkeepingBytes = 256;

  [[nodiscard]] std::size_t blocks_within(std::size_t bytes) const {
    return bytes / (geometry_.block_bytes() + kBookkeepingBytes);
  }

  [[nodiscard]] ByteView used_bytes(BlockIndex block, const PayloadRef& payload) const {
    return payload->bytes().first(geometry_.bytes_in(block));
  }

  PayloadRef read_block(BlockIndex block) {
    PayloadDraft partial = backend_.allocate(geometry_.block_bytes());
    const std::size_t used = geometry_.bytes_in(block);
    std::ranges::fill(partial.bytes.subspan(used), 0);
    return stream_->read(geometry_.offset_of(block), partial.bytes.first(used)) ? std::move(partial.payload)
                                                                                : nullptr;
  }

  const manifest::Manifest& manifest_;
  manifest::Geometry geometry_;
  std::shared_ptr<Stream> stream_;
  Backend& backend_;
  PayloadRef zero_block_;
  BlockCache cache_;
  std::shared_ptr<BlockChecksums> checksums_;
};

}  // namespace

std::unique_ptr<BlockStore> open_block_store(const manifest::Manifest& manifest,
                                             std::shared_ptr<Stream> stream, Backend& backend,
                                             std::size_t cache_bytes,
                                             std::shared_ptr<BlockChecksums> checksums) {
  return std::make_unique<StreamBlocks>(manifest, std::move(stream), backend, cache_bytes,
                                        std::move(checksums));
}

}  // namespace freshet::storage
