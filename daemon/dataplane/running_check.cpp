#include "daemon/dataplane/running_check.hpp"

#include <utility>

namespace freshet::dataplane {
namespace {

// Appends the inputs, and their weights, whose total is the sum of all blocks so far.
void list_terms(const auto& sum, Payloads& inputs, Coefficients& weights) {
  inputs.insert(inputs.end(), sum.unfolded.begin(), sum.unfolded.end());
  weights.insert(weights.end(), sum.weights.end() - std::ssize(sum.unfolded), sum.weights.end());
  if (!sum.folded) return;
  inputs.push_back(sum.folded);
  weights.push_back(Scalar::from_u64(1));
}

}  // namespace

void RunningCheck::add(std::span<const storage::Block> blocks) {
  if (blocks.empty()) return;
  std::unique_lock listing(mutex_);
  auto free =
      std::ranges::find_if(sums_, [](const std::shared_ptr<Sum>& sum) { return sum->mutex.try_lock(); });
  if (free == sums_.end()) {
    free = sums_.insert(free, std::make_shared<Sum>());
    (*free)->mutex.lock();
  }
  const std::shared_ptr<Sum> sum = *free;
  const std::scoped_lock adding(std::adopt_lock, sum->mutex);
  listing.unlock();

  for (const auto& [index, payload] : blocks) {
    sum->blocks.push_back(index);
    sum->weights.push_back({{sum->secret.next(), sum->secret.next(), 0, 0}});
    sum->unfolded.push_back(payload);
  }
  // Several blocks share the cost of reducing the sum.
  if (2 * sum->unfolded.size() * manifest_.geometry().coded_bytes() < backend_.record_batch_bytes()) return;
  MixJob job{manifest_.geometry().block_words};
  Coefficients weights;
  list_terms(*sum, job.inputs, weights);
  job.weights.append_row(weights);
  sum->folded = backend_.fold(job);
  sum->unfolded.clear();
}

HashEquation RunningCheck::equation_of(const Sums& sums) const {
  HashEquation equation;
  for (const std::shared_ptr<Sum>& sum : sums) {
    const std::scoped_lock lock(sum->mutex);
    list_terms(*sum, equation.payloads, equation.weights);
    for (const BlockIndex block : sum->blocks) append(equation.bases, manifest_.hashes(block, 1));
    equation.exponents.insert(equation.exponents.end(), sum->weights.begin(), sum->weights.end());
  }
  return equation;
}

// An earlier test may have taken some of this one's blocks, so its result is awaited too.
bool RunningCheck::holds(const HashKey& key) {
  std::unique_lock lock(mutex_);
  const Sums sums = std::exchange(sums_, {});
  const std::uint64_t number = tests_started_++;
  tests_running_.insert(number);
  lock.unlock();

  const auto conclude = [&](bool has_passed) {
    lock.lock();
    has_failed_ |= !has_passed;
    tests_running_.erase(number);
    test_ended_.notify_all();
  };
  try {
    conclude(sums.empty() || backend_.holds(key, equation_of(sums)));
  } catch (...) {
    conclude(false);
    throw;
  }
  test_ended_.wait(lock, [&] { return tests_running_.empty() || *tests_running_.begin() > number; });
  return !has_failed_;
}

}  // namespace freshet::dataplane
