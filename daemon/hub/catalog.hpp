#pragma once

#include "daemon/hub/listing.hpp"
#include "daemon/hub/store.hpp"
#include "daemon/hub/transfer.hpp"

namespace freshet::hub {

// What the origin says a revision holds, and who may have it. Thread-safe. Calls wait for the network, and
// throw HubError.
class Catalog {
 public:
  // Waits a moment, and returns nothing if no peer has that listing.
  using AskFleet = std::function<std::optional<std::string>(const Digest& key)>;

  Catalog(std::string origin_url, Origin& origin, std::shared_ptr<Store> store, AskFleet ask_fleet)
      : url_(std::move(origin_url)),
        origin_(origin),
        store_(std::move(store)),
        ask_fleet_(std::move(ask_fleet)) {}

  // As the origin has it now, for this token. While that is down, a public one is as we or the fleet last saw
  // it.
  std::shared_ptr<const Listing> resolve(const Revision& revision, const std::string& token,
                                         const std::stop_token& stop);

  // A file of a private or gated repository is found only if the origin would serve it to this token.
  WantedFile locate(const Revision& revision, const Listing& listing, const ListedEntry& file,
                    const std::string& token, const std::stop_token& stop);

  [[nodiscard]] std::optional<std::string> stored_listing(const Digest& key) const;

 private:
  // An answer of the origin's. Its lock lets one of many clients ask.
  struct Answer {
    std::mutex mutex;
    std::shared_ptr<const Listing> listing;
    Instant expires{};
    bool is_from_origin = false;
  };

  using Answers = std::map<Digest, std::shared_ptr<Answer>>;

  [[nodiscard]] Digest key_of(const Revision& revision) const;
  [[nodiscard]] Digest repository_key(const Revision& revision) const { return key_of(revision.at("")); }
  std::shared_ptr<Answer> answer_for(Answers& answers, const Digest& subject, const std::string& token);
  // `last` is the origin's last answer to the same question, or null.
  Listing ask_origin(const Revision& revision, const std::string& token, const Listing* last,
                     Duration patience, const std::stop_token& stop);
  void read_tree(const Revision& commit, const std::string& token, Listing& listing,
                 const std::stop_token& stop);
  [[nodiscard]] std::optional<Listing> recall(const Revision& revision) const;
  void renew(Answer& answer, const Revision& revision, const std::string& token, const std::stop_token& stop);
  void keep(const Revision& revision, const Listing& listing) const;

  std::string url_;
  Origin& origin_;
  std::shared_ptr<Store> store_;
  AskFleet ask_fleet_;
  std::mutex mutex_;
  Answers listings_;
  Answers permissions_;  // For files of restricted repositories.
};

}  // namespace freshet::hub
