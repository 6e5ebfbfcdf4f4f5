#include "daemon/manifest/publish.hpp"

#include <atomic>
#include <deque>
#include <mutex>

#include "core/digest/parsha256.hpp"
#include "core/hash/publisher_key.hpp"
#include "daemon/base/text.hpp"
#include "daemon/manifest/extents.hpp"
#include "daemon/manifest/merkle.hpp"
#include "daemon/manifest/rolling_checksum.hpp"

namespace freshet::manifest {
namespace {

// Read at a time by one worker. A GPU needs many blocks to fill it; a core wants them in its cache.
constexpr std::size_t kPublicBatchBytes = std::size_t{16} << 20;
constexpr std::size_t kPublisherBatchBytes = std::size_t{2} << 20;

class BlockDescriber {
 public:
  BlockDescriber(const Header& header, FileTable& table, const Content& content, Backend& backend)
      : header_(header),
        table_(table),
        content_(content),
        backend_(backend),
        zero_digest_(parsha256(Bytes(header.geometry.block_bytes()), kBlockDigestParams)) {
    if (header.generators == Generators::kPublisher) {
      publisher_key_.emplace(*header.group, header.geometry.block_words);
    } else {
      public_key_ = HashKey::derive_public(*header.group, header.geometry.block_words);
    }
  }

  [[nodiscard]] std::vector<Bytes> generator_pages() const {
    std::vector<Bytes> pages;
    if (!publisher_key_) return pages;
    const Bytes generators = publisher_key_->generators();
    const std::size_t page_bytes = kGeneratorsPerPage * header_.group->element_bytes();
    for (ByteView rest = generators; !rest.empty(); rest = rest.subspan(pages.back().size())) {
      const ByteView page = rest.first(std::min(page_bytes, rest.size()));
      pages.emplace_back(page.begin(), page.end());
    }
    return pages;
  }

  [[nodiscard]] std::uint64_t zero_blocks() const { return zero_blocks_; }

  Bytes block_page(std::uint32_t page) {
    const std::size_t count = BlockPage::blocks_on(header_, page);
    const std::size_t batch =
        (publisher_key_ ? kPublisherBatchBytes : kPublicBatchBytes) / header_.geometry.block_bytes();
    const Bytes identity = header_.group->identity();
    std::vector<bool> zero;
    Bytes hashes;
    std::vector<Digest> digests;
    std::vector<std::uint64_t> checksums;
    Buffers buffers = borrow_buffers();
    while (zero.size() < count) {
      Payloads blocks;
      while (blocks.size() < batch && zero.size() < count) {
        if (buffers.size() == blocks.size())
          buffers.push_back(backend_.allocate(header_.geometry.block_bytes()));
        const PayloadDraft& buffer = buffers[blocks.size()];
        const BlockIndex block{std::uint64_t{page} * header_.blocks_per_page() + zero.size()};
        const bool has_data = read_block(block, zero.empty() || zero.back(), buffer.bytes);
        zero.push_back(!has_data);
        checksums.push_back(has_data ? RollingChecksum::of(buffer.bytes) : 0);
        if (has_data) blocks.push_back(buffer.payload);
      }
      const Bytes data_hashes = blocks.empty() ? Bytes{} : hash(blocks);
      const std::vector<Digest> data_digests = backend_.digest(kBlockDigestParams, blocks);
      for (std::size_t next = 0; digests.size() < zero.size();) {
        const bool is_zero = zero[digests.size()];
        append(hashes,
               is_zero ? identity : ByteView(data_hashes).subspan(next * identity.size(), identity.size()));
        digests.push_back(is_zero ? zero_digest_ : data_digests[next++]);
      }
    }
    return_buffers(std::move(buffers));
    zero_blocks_ += std::ranges::count(zero, true);
    return BlockPage::encode(zero, hashes, digests, checksums);
  }

 private:
  // For one batch. They pass from page to page, because workers that allocate each block queue for the pool.
  using Buffers = std::vector<PayloadDraft>;

  Buffers borrow_buffers() {
    const std::scoped_lock lock(mutex_);
    if (spare_buffers_.empty()) return {};
    Buffers buffers = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
    return buffers;
  }

  void return_buffers(Buffers buffers) {
    const std::scoped_lock lock(mutex_);
    spare_buffers_.push_back(std::move(buffers));
  }

  // False for a block of zeros. Asking for a hole takes a lock that all workers share, so after data a block
  // is simply read.
  bool read_block(BlockIndex block, bool after_zeros, MutableBytes bytes) {
    const std::uint64_t offset = header_.geometry.offset_of(block);
    const std::size_t used = header_.geometry.bytes_in(block);
    if (after_zeros && content_.is_hole && content_.is_hole(offset, used)) return false;
    content_.read(offset, bytes.first(used));
    std::ranges::fill(bytes.subspan(used), 0);
    if (is_all_zero(bytes)) return false;
    for (const Extent& extent : extents_of(table_, offset, used)) {
      add_mark(table_[extent.entry].mark,
               mark_of(header_, extent, bytes.subspan(extent.in_range, extent.size)));
    }
    return true;
  }

  [[nodiscard]] Bytes hash(const Payloads& blocks) const {
    if (!publisher_key_) return backend_.hash(*public_key_, blocks);
    Bytes hashes;
    for (const PayloadRef& block : blocks) {
      append(hashes, publisher_key_->hash(WordView(block->bytes(), header_.geometry.block_words)));
    }
    return hashes;
  }

  const Header& header_;
  FileTable& table_;
  const Content& content_;
  Backend& backend_;
  Digest zero_digest_;
  std::atomic<std::uint64_t> zero_blocks_ = 0;
  std::optional<PublisherKey> publisher_key_;
  std::shared_ptr<const HashKey> public_key_;
  std::mutex mutex_;
  std::vector<Buffers> spare_buffers_;
};

// Pages under way. They borrow from the publishing frame, so it waits for them even when it unwinds.
struct PagesUnderWay {
  PagesUnderWay() = default;
  PagesUnderWay(const PagesUnderWay&) = delete;
  PagesUnderWay& operator=(const PagesUnderWay&) = delete;
  ~PagesUnderWay() {
    for (const std::future<Bytes>& page : queue) {
      if (page.valid()) page.wait();
    }
  }

  std::deque<std::future<Bytes>> queue;
};

}  // namespace

Geometry choose_geometry(FileTable& table, const PublishOptions& options) {
  Geometry geometry{options.block_words, options.generation_blocks};
  try {
    validate_geometry(geometry);
    geometry.stream_bytes = lay_out(table);
    geometry.block_words = options.block_words_for(geometry.stream_bytes);
    validate_geometry(geometry);
  } catch (const InvalidData& error) {
    throw Error(fmt::format("{}; choose another --block-words or --generation-blocks", error.what()));
  }
  return geometry;
}

EncodedManifest publish(FileTable& table, const Content& content, const PublishOptions& options,
                        Backend& backend, WorkerPool& workers, const PublishProgress& progress) {
  Header header{options.group, options.generators, choose_geometry(table, options)};
  header.entries = static_cast<std::uint32_t>(table.size());
  for (Entry& entry : table) entry.mark = {};

  BlockDescriber describer(header, table, content, backend);
  std::vector<Bytes> described;
  const std::uint32_t block_pages = header.block_pages();
  const std::uint64_t total_bytes = header.geometry.stream_bytes;
  PagesUnderWay under_way;
  for (std::uint32_t done = 0, started = 0; done < block_pages; ++done) {
    // Two pages for each worker, so that one slow page leaves none idle.
    for (; started < std::min(block_pages, done + 2 * workers.size()); ++started) {
      under_way.queue.push_back(
          workers.submit([&describer, started] { return describer.block_page(started); }));
    }
    described.push_back(under_way.queue.front().get());
    under_way.queue.pop_front();
    const BlockIndex next{std::uint64_t{done + 1} * header.blocks_per_page()};
    if (progress) progress(std::min(total_bytes, header.geometry.offset_of(next)), total_bytes);
  }
  std::vector<Bytes> pages = encode_file_pages(table);
  if (pages.size() > kMaxFilePages)
    throw Error("a share's names take at most 2 GiB; seed the folder in parts");
  header.file_pages = static_cast<std::uint32_t>(pages.size());
  header.zero_blocks = describer.zero_blocks();
  std::ranges::move(described, std::back_inserter(pages));
  const std::vector<Bytes> generators = describer.generator_pages();
  pages.insert(pages.begin() + header.first_generator_page(), generators.begin(), generators.end());
  header.pages_root = MerkleTree(pages).root();
  return {encode_header(header), std::move(pages)};
}

}  // namespace freshet::manifest
