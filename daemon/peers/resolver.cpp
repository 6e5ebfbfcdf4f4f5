#include "daemon/peers/resolver.hpp"

#include <utility>

namespace freshet::peers {

Resolver::~Resolver() {
  {
    const std::scoped_lock lock(lifetime_->mutex);
    lifetime_->is_over = true;
  }
  if (std::ranges::any_of(entries_, [](const auto& entry) { return entry.second.stale_at == kNever; }))
    std::thread([threads = std::move(threads_)]() mutable { threads.reset(); }).detach();
}

void Resolver::look_up(const HostPort& name, OnAnswer on_answer) {
  std::erase_if(entries_, [now = Clock::now()](const auto& entry) { return entry.second.stale_at <= now; });
  const auto [place, is_new] = entries_.try_emplace(name.text());
  Entry& entry = place->second;
  if (entry.stale_at != kNever) {
    loop_.post([on_answer = std::move(on_answer), answer = entry.answer] { on_answer(answer); });
    return;
  }
  entry.waiting.push_back(std::move(on_answer));
  if (!is_new) return;
  threads_->post([this, name, lifetime = lifetime_] {
    Answer answer;
    try {
      answer.endpoints = resolve(name, Lookup::kAnyName);
    } catch (const Error& error) {
      answer.failure = error.what();
    }
    const std::scoped_lock lock(lifetime->mutex);
    if (!lifetime->is_over) loop_.post([this, key = name.text(), answer] { finish(key, answer); });
  });
}

void Resolver::finish(const std::string& key, const Answer& answer) {
  Entry& entry = entries_.at(key);
  entry.answer = answer;
  entry.stale_at = Clock::now() + kFreshTime;
  for (const OnAnswer& on_answer : std::exchange(entry.waiting, {})) on_answer(answer);
}

}  // namespace freshet::peers
