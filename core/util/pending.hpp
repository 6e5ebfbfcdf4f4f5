#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace freshet {

// A result that a GPU may still be working on, so that its thread can do something else meanwhile. There is
// no thread behind it: get() waits and does the rest. Destroying it abandons the result.
template <class Result>
class Pending {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): a result that is ready stands for itself.
  Pending(Result ready) : ready_(std::move(ready)) {}

  template <class Finish>
  static Pending until(Finish finish) {
    return Pending(std::make_unique<Rest<Finish>>(std::move(finish)));
  }

  [[nodiscard]] bool is_ready() const { return ready_.has_value(); }

  Result get() && { return ready_ ? std::move(*ready_) : std::exchange(rest_, nullptr)->finish(); }

  // `next` is given this, and calls get(): at once if the result is ready, and otherwise in its own get().
  template <class Next, class Later = Pending<std::invoke_result_t<Next&, Pending>>>
  Later then(Next next) && {
    if (is_ready()) return next(std::move(*this));
    return Later::until(
        [next = std::move(next), self = std::move(*this)]() mutable { return next(std::move(self)); });
  }

 private:
  struct AnyRest {
    virtual ~AnyRest() = default;
    virtual Result finish() = 0;
  };

  // Unlike std::function, it holds what cannot be copied.
  template <class Finish>
  struct Rest final : AnyRest {
    explicit Rest(Finish given) : function(std::move(given)) {}
    Result finish() override { return function(); }
    Finish function;
  };

  explicit Pending(std::unique_ptr<AnyRest> rest) : rest_(std::move(rest)) {}

  std::optional<Result> ready_;
  std::unique_ptr<AnyRest> rest_;
};

}  // namespace freshet
