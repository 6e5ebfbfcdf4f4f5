#pragma once

#include <list>

#include "daemon/net/host.hpp"

namespace freshet::session {

// Lets only so many of a daemon's fetches have their files and tables open. The others wait in the order in
// which they came. For the network thread only.
class FetchQueue {
 public:
  class Fetch {
   public:
    virtual ~Fetch() = default;
    virtual void on_admitted() = 0;
    // It has stalled while others wait. It should close its files, and may then join again.
    virtual void on_evicted() = 0;
    [[nodiscard]] virtual bool has_source() const = 0;  // It has a neighbour with something to give.
    [[nodiscard]] virtual Duration time_without_progress() const = 0;
  };

  FetchQueue(net::Host& host, std::size_t places);

  // Neither calls a fetch back at once.
  void join(Fetch& fetch);
  void leave(Fetch& fetch);
  [[nodiscard]] bool is_full() const { return admitted_.size() == places_; }

 private:
  void advance();

  net::Host& host_;
  std::size_t places_;
  std::list<Fetch*> waiting_;
  std::vector<Fetch*> admitted_;
  std::unique_ptr<net::Timer> timer_;
};

}  // namespace freshet::session
