#include "tools/lab/swarm/results.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "core/util/error.hpp"
#include "daemon/base/text.hpp"
#include "tools/common/table.hpp"

namespace freshet::lab {
namespace {

constexpr std::array kCounters{"packets_sent", "packets_received", "packets_coded", "packets_useless",
                               "packets_rejected"};

constexpr std::array kPollutionKeys{"kept", "sent", "written"};

using tools::Row;

std::uint64_t count(const PeerResult& peer, const char* key) {
  return static_cast<std::uint64_t>(peer.figures.number(key));
}

const PeerResult* find_node(std::span<const PeerResult> peers, const std::string& node) {
  const auto found = std::ranges::find_if(
      peers, [&](const PeerResult& peer) { return std::ranges::count(peer.nodes, node) > 0; });
  return found == peers.end() ? nullptr : &*found;
}

std::string banned_names(const PeerResult& peer, std::span<const PeerResult> peers) {
  std::set<std::string> distinct;
  for (const std::string& node : peer.banned) {
    const PeerResult* banned = find_node(peers, node);
    distinct.insert(banned != nullptr ? banned->name : node);
  }
  std::string names;
  for (const std::string& name : distinct) names += fmt::format("{}{}", names.empty() ? "" : ",", name);
  return names;
}

// Throws Error if there was any.
void require_no_pollution(std::span<const PeerResult> peers) {
  std::string found;
  bool is_clean = true;
  for (const char* key : kPollutionKeys) {
    std::uint64_t total = 0;
    for (const PeerResult& peer : peers)
      total += peer.pollution ? static_cast<std::uint64_t>(peer.pollution->number(key)) : 0;
    found += fmt::format("{}{} {}", found.empty() ? "" : ", ", total, key);
    is_clean &= total == 0;
  }
  if (!is_clean)
    throw Error(fmt::format("polluted packets got past the defence ({}); use --defence batch", found));
}

void print_json(const PeerResult& peer, std::span<const PeerResult> peers) {
  JsonLine::Fields fields{{"name", peer.name},
                          {"node", peer.nodes.front()},
                          {"backend", peer.backend},
                          {"seconds", peer.figures.number("seconds")},
                          {"banned", banned_names(peer, peers)},
                          {"peak_memory_bytes", peer.peak_memory_bytes},
                          {"sha256", peer.sha256}};
  for (const char* key : kCounters) fields.emplace_back(key, count(peer, key));
  for (const char* key : kPollutionKeys) {
    if (peer.pollution)
      fields.emplace_back(fmt::format("polluted_{}", key),
                          static_cast<std::uint64_t>(peer.pollution->number(key)));
  }
  JsonLine("peer", std::move(fields)).print();
}

Row table_row(const PeerResult& peer, std::span<const PeerResult> peers) {
  const double seconds = peer.figures.number("seconds");
  Row row{peer.name, peer.backend, seconds > 0 ? fixed_point(seconds, 2) + " s" : ""};
  for (const char* key : kCounters) row.push_back(fmt::format("{}", count(peer, key)));
  row.insert(row.end(),
             {banned_names(peer, peers), fmt::format("{} MiB", peer.peak_memory_bytes >> 20), peer.sha256});
  for (std::string& cell : row) cell = cell.empty() ? "-" : printable(cell);
  return row;
}

}  // namespace

void print_results(std::span<const PeerResult> peers, bool json) {
  if (json) {
    for (const PeerResult& peer : peers) print_json(peer, peers);
    return;
  }
  std::vector<Row> rows{{"peer", "backend", "time", "sent", "received", "coded", "useless", "rejected",
                         "bans", "memory", "SHA-256"}};
  for (const PeerResult& peer : peers) rows.push_back(table_row(peer, peers));
  tools::print_table(rows);
}

std::string judge_results(std::span<const PeerResult> peers) {
  require_no_pollution(peers);
  std::size_t fetchers = 0;
  std::size_t bans = 0;
  for (const PeerResult& peer : peers) {
    if (!peer.failure.empty()) throw Error(fmt::format("{} failed: {}", peer.name, peer.failure));
    if (peer.role != Role::kFetcher) continue;
    for (const std::string& node : peer.banned) {
      const PeerResult* banned = find_node(peers, node);
      if (banned == nullptr || banned->role != Role::kPolluter) {
        throw Error(fmt::format("{} banned an honest peer; please report it", peer.name));
      }
      ++bans;
    }
    if (peer.sha256 != peers.front().sha256)
      throw Error(fmt::format("{}'s copy differs from the seed's; please report it", peer.name));
    ++fetchers;
  }
  return fmt::format("{} of {} copies equal the seed's. Bans of polluters: {}. Bans of honest peers: 0.",
                     fetchers, fetchers, bans);
}

}  // namespace freshet::lab
