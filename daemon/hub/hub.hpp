#pragma once

#include "daemon/hub/catalog.hpp"
#include "daemon/hub/options.hpp"

namespace freshet::hub {

// A node's access to the hub: listings from the origin, and files from the store, the fleet or the origin. It
// is made on the network thread, and destroyed once the loop has stopped and its users have returned.
class Hub final : private Fleet::Listener {
 public:
  struct Counters {
    std::uint64_t bytes_from_origin = 0;
    std::uint64_t bytes_from_peers = 0;
    std::size_t fleet_peers = 0;
  };

  // Throws Error if the store or the fleet key cannot be used.
  Hub(session::Node& node, const Options& options);
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;
  ~Hub() override;

  // These four are for any other thread.
  [[nodiscard]] Catalog& catalog() { return catalog_; }
  [[nodiscard]] const Origin& origin() const { return origin_; }
  [[nodiscard]] Store& store() { return *store_; }
  // Starts to get it, unless it is here or on its way. Throws Error if there is no room.
  [[nodiscard]] std::shared_ptr<Blob> open(const WantedFile& wanted);

  // These two are for the network thread.
  [[nodiscard]] Counters counters() const;
  [[nodiscard]] bool is_serving() const;  // Some node is fetching from this one.

 private:
  void on_wanted(const Digest& key) override;
  void on_offer_changed(const Digest& key) override;
  void on_listing_wanted(const Digest& key) override;
  std::optional<std::string> ask_fleet(const Digest& key);
  void start(std::shared_ptr<Blob> blob, std::optional<WantedFile> wanted);
  // Reads the store off the network thread, and then runs what that returns on it.
  void use_store(std::function<std::function<void()>()> work);

  session::Node& node_;
  std::shared_ptr<Store> store_;
  Origin origin_;
  Catalog catalog_;
  std::optional<Fleet> fleet_;
  WorkerPool hashing_;
  TransferContext context_;
  std::mutex opening_;
  std::map<Digest, std::weak_ptr<Blob>> arriving_;
  std::map<Digest, std::shared_ptr<Transfer>> transfers_;
  net::LoopTimer sweep_;
  BlockingPool threads_;  // Last, so that it is joined before what its tasks use is gone.
};

}  // namespace freshet::hub
