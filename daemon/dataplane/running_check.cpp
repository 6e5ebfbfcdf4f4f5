#include "daemon/dataplane/running_check.hpp"

#include <utility>

#include "core/digest/parsha256.hpp"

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

void RunningCheck::GiveBack::operator()(Sum* sum) const {
  const std::scoped_lock lock(check->mutex_);
  sum->is_taken = false;
  check->changed_.notify_all();
}

RunningCheck::TakenSum RunningCheck::take_sum() {
  const std::scoped_lock lock(mutex_);
  auto free = std::ranges::find(sums_, false, &Sum::is_taken);
  if (free == sums_.end()) free = sums_.emplace(free);
  free->is_taken = true;
  return {&*free, {this}};
}

FoldJob RunningCheck::empty_job() const {
  return {.words = manifest_.geometry().block_words, .params = kBlockDigestParams};
}

Pending<std::vector<bool>> RunningCheck::add_matching(std::span<const storage::Block> blocks) {
  TakenSum sum = take_sum();
  FoldJob job = empty_job();
  job.to_digest = blocks.size();
  for (const storage::Block& block : blocks) {
    job.inputs.push_back(block.payload);
    job.weights.push_back({{sum->secret.next(), sum->secret.next(), 0, 0}});
  }
  // Several blocks share the cost of reducing the sum.
  const std::size_t unfolded = sum->unfolded.size() + blocks.size();
  if (2 * unfolded * manifest_.geometry().coded_bytes() < backend_.record_batch_bytes())
    return add(*sum, blocks, job.weights, {nullptr, backend_.digest(job.params, job.inputs)});
  list_terms(*sum, job.inputs, job.weights);
  return backend_.fold(job).then(
      [this, sum = std::move(sum), blocks = std::vector(blocks.begin(), blocks.end()), weights = job.weights](
          Pending<Folded> folding) { return add(*sum, blocks, weights, std::move(folding).get()); });
}

// If the result has a sum, all of the blocks are in it.
std::vector<bool> RunningCheck::add(Sum& sum, std::span<const storage::Block> blocks,
                                    const Coefficients& weights, Folded result) {
  std::vector<bool> matched(blocks.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    matched[i] = result.digests[i] == manifest_.digest(blocks[i].index);
    if (!matched[i]) continue;
    sum.blocks.push_back(blocks[i].index);
    sum.weights.push_back(weights[i]);
    sum.unfolded.push_back(blocks[i].payload);
  }
  if (!result.sum || sum.unfolded.empty()) return matched;
  if (std::ranges::count(matched, false) > 0) {
    FoldJob job = empty_job();
    list_terms(sum, job.inputs, job.weights);
    result = backend_.fold(job).get();
  }
  sum.folded = std::move(result.sum);
  sum.unfolded.clear();
  return matched;
}

HashEquation RunningCheck::equation_of(const Sums& sums) const {
  HashEquation equation;
  for (const Sum& sum : sums) {
    list_terms(sum, equation.payloads, equation.weights);
    for (const BlockIndex block : sum.blocks) append(equation.bases, manifest_.hashes(block, 1));
    equation.exponents.insert(equation.exponents.end(), sum.weights.begin(), sum.weights.end());
  }
  return equation;
}

// An earlier test may have taken some of this one's blocks, so its result is awaited too.
bool RunningCheck::holds(const HashKey& key) {
  std::unique_lock lock(mutex_);
  Sums sums = std::exchange(sums_, {});
  const std::uint64_t number = tests_started_++;
  tests_running_.insert(number);
  changed_.wait(lock, [&] { return std::ranges::none_of(sums, &Sum::is_taken); });
  lock.unlock();

  const auto conclude = [&](bool has_passed) {
    lock.lock();
    has_failed_ |= !has_passed;
    tests_running_.erase(number);
    changed_.notify_all();
  };
  try {
    const HashEquation equation = equation_of(sums);
    conclude(equation.payloads.empty() || backend_.holds(key, equation));
  } catch (...) {
    conclude(false);
    throw;
  }
  changed_.wait(lock, [&] { return tests_running_.empty() || *tests_running_.begin() > number; });
  return !has_failed_;
}

}  // namespace freshet::dataplane
