#include "daemon/hub/catalog.hpp"

#include "core/digest/sha256.hpp"
#include "daemon/base/log.hpp"

namespace freshet::hub {
namespace {

using namespace std::chrono_literals;

// A client asks about the same revision many times in a row, and the hub counts requests.
constexpr Duration kBranchLife = 2s;
constexpr Duration kCommitLife = 1min;  // Its content never changes, but who may see it can.
constexpr Duration kRecalledBranchLife = 20s;
constexpr long kFirstTrySeconds = 3;  // So that a stored listing comes within a client's 10.
constexpr Duration kApiPatience = 8s;
constexpr std::size_t kMaxAnswers = 1024;
constexpr int kMaxListingPages = 10'000;

// The address in a Link header that has rel="next". Empty if there is none.
std::string next_page(std::string_view links) {
  const std::size_t relation = links.find("rel=\"next\"");
  const std::size_t start = relation == std::string_view::npos ? relation : links.rfind('<', relation);
  if (start == std::string_view::npos) return "";
  return std::string(links.substr(start + 1, links.find('>', start) - start - 1));
}

std::optional<Listing> decode_public(const std::optional<std::string>& json) {
  try {
    std::optional<Listing> listing = json ? std::optional(Listing::decode(*json)) : std::nullopt;
    return listing && !listing->is_restricted ? listing : std::nullopt;
  } catch (const InvalidData&) {
    return std::nullopt;
  }
}

}  // namespace

Digest Catalog::key_of(const Revision& revision) const {
  return sha256(bytes_of(fmt::format("listing {}{}", url_, revision.api_path("revision"))));
}

std::shared_ptr<Catalog::Answer> Catalog::answer_for(Answers& answers, const Digest& subject,
                                                     const std::string& token) {
  const std::scoped_lock lock(mutex_);
  if (answers.size() >= kMaxAnswers) answers.clear();
  std::shared_ptr<Answer>& answer = answers[sha256_of_parts({subject, bytes_of(token)})];
  if (!answer) answer = std::make_shared<Answer>();
  return answer;
}

std::shared_ptr<const Listing> Catalog::resolve(const Revision& revision, const std::string& token,
                                                const std::stop_token& stop) {
  const std::shared_ptr<Answer> answer = answer_for(listings_, key_of(revision), token);
  const std::scoped_lock lock(answer->mutex);
  const bool is_outdated = answer->listing && !answer->listing->is_restricted &&
                           store_->has_mark(Store::Mark::kRestricted, repository_key(revision));
  if (Clock::now() < answer->expires && !is_outdated) return answer->listing;
  renew(*answer, revision, token, stop);
  const Revision commit = revision.at(answer->listing->commit);
  answer->expires = Clock::now() + (commit == revision       ? kCommitLife
                                    : answer->is_from_origin ? kBranchLife
                                                             : kRecalledBranchLife);
  if (commit == revision) return answer->listing;
  // The client's next requests name the commit. Another that is asking for it already will do as well.
  const std::shared_ptr<Answer> by_commit = answer_for(listings_, key_of(commit), token);
  if (const std::unique_lock other(by_commit->mutex, std::try_to_lock); other) {
    by_commit->listing = answer->listing;
    by_commit->is_from_origin = answer->is_from_origin;
    by_commit->expires = Clock::now() + kCommitLife;
  }
  return answer->listing;
}

std::optional<Listing> Catalog::recall(const Revision& revision) const {
  if (store_->has_mark(Store::Mark::kRestricted, repository_key(revision))) return std::nullopt;
  std::optional<Listing> known = decode_public(stored_listing(key_of(revision)));
  if (!known) known = decode_public(ask_fleet_(key_of(revision)));
  return known && is_object_id(revision.name) && known->commit != revision.name ? std::nullopt : known;
}

void Catalog::renew(Answer& answer, const Revision& revision, const std::string& token,
                    const std::stop_token& stop) {
  const auto take = [&answer](Listing listing, bool is_from_origin) {
    answer.listing = std::make_shared<const Listing>(std::move(listing));
    answer.is_from_origin = is_from_origin;
  };
  const Listing* last = answer.is_from_origin ? answer.listing.get() : nullptr;
  try {
    return take(ask_origin(revision, token, last, {}, stop), true);
  } catch (const HubError& error) {
    if (!error.is_passing()) {
      if (error.status() == http_status::kNotFound || token.empty()) store_->erase(key_of(revision));
      if (token.empty() && error.code() != "RevisionNotFound")
        store_->set_mark(Store::Mark::kRestricted, repository_key(revision), true);
      throw;
    }
    // A branch may have moved, so an origin that only asks us to wait is waited for.
    const bool may_recall = error.status() != http_status::kTooManyRequests || is_object_id(revision.name);
    if (std::optional<Listing> known = may_recall ? recall(revision) : std::nullopt) {
      log::info("{}; a listing from before is used", error.what());
      return take(std::move(*known), false);
    }
  }
  take(ask_origin(revision, token, last, kApiPatience, stop), true);
}

Listing Catalog::ask_origin(const Revision& revision, const std::string& token, const Listing* last,
                            Duration patience, const std::stop_token& stop) {
  HttpRequest request{url_ + revision.api_path("revision"), token};
  if (patience == Duration{}) request.silent_seconds = kFirstTrySeconds;
  try {
    Listing listing = Listing::from_info(origin_.get(request, patience, stop).body, !token.empty());
    store_->set_mark(Store::Mark::kRestricted, repository_key(revision), listing.is_restricted);
    // The hub hides the hashes of a gated repository from some, until they are let in.
    const auto has_hash = [](const ListedEntry& entry) {
      return entry.is_folder || is_object_id(entry.hash());
    };
    if (last != nullptr && last->commit == listing.commit && last->is_restricted == listing.is_restricted &&
        std::ranges::all_of(last->entries, has_hash) &&
        (listing.is_restricted || store_->has(key_of(revision)))) {
      listing.entries = last->entries;
      return listing;
    }
    const Revision commit = revision.at(listing.commit);
    if (std::optional<Listing> known =
            listing.is_restricted ? std::nullopt : decode_public(stored_listing(key_of(commit)))) {
      listing.entries = std::move(known->entries);
    } else {
      read_tree(commit, token, listing, stop);
    }
    keep(commit, listing);
    if (commit != revision) keep(revision, listing);
    return listing;
  } catch (const InvalidData& error) {
    throw HubError(http_status::kBadGateway,
                   fmt::format("the listing of {} is refused: {}; check --hub-origin", shown_url(request.url),
                               error.what()));
  }
}

void Catalog::read_tree(const Revision& commit, const std::string& token, Listing& listing,
                        const std::stop_token& stop) {
  std::string url = fmt::format("{}{}?recursive=true&expand=false", url_, commit.api_path("tree"));
  for (int pages = 0; !url.empty(); ++pages) {
    validate(url.starts_with(url_ + "/"),
             "its next page is on another host");  // Which must not get the token.
    validate(pages < kMaxListingPages, "it has too many pages");
    const Origin::Document page = origin_.get({url, token}, kApiPatience, stop);
    listing.add_page(page.body);
    url = next_page(page.reply.header("link"));
  }
  listing.sort_entries();
}

void Catalog::keep(const Revision& revision, const Listing& listing) const {
  const Digest key = key_of(revision);
  if (listing.is_restricted) return store_->erase(key);
  try {
    const std::optional<Listing> known = decode_public(stored_listing(key));
    if (!known || known->commit != listing.commit) store_->put(key, bytes_of(listing.encode()));
  } catch (const Error& error) {
    log::warn("a listing is not kept: {}", error.what());
  }
}

std::optional<std::string> Catalog::stored_listing(const Digest& key) const {
  constexpr std::int64_t kMaxStoredListingBytes = 512 << 20;
  const std::optional<File> file = store_->open(key);
  if (!file || file->status().st_size > kMaxStoredListingBytes) return std::nullopt;
  return std::string(text_of(file->read_rest()));
}

WantedFile Catalog::locate(const Revision& revision, const Listing& listing, const ListedEntry& file,
                           const std::string& token, const std::stop_token& stop) {
  const HttpRequest source{url_ + revision.at(listing.commit).file_path(file.path), token};
  if (listing.is_restricted) {
    const std::shared_ptr<Answer> answer = answer_for(permissions_, sha256(bytes_of(source.url)), token);
    const std::scoped_lock lock(answer->mutex);
    if (Clock::now() >= answer->expires) {
      origin_.get({source.url, token, true}, kApiPatience, stop);
      answer->expires = Clock::now() + kCommitLife;
    }
  }
  if (!is_object_id(file.hash()))
    throw HubError(
        http_status::kBadGateway,
        fmt::format("the listing has no hash for {}; give a token that may read it", printable(file.path)));
  // A public repository that lists the hash of a gated file must not be a way to that file.
  const std::string scope = listing.is_restricted ? revision.cache_folder() : "";
  return {sha256(bytes_of(fmt::format("file {} {} {}", scope, file.hash(), file.size))), file.size,
          file.hash(), source};
}

}  // namespace freshet::hub
