#pragma once

#include <memory>

namespace freshet {

template <auto Free>
struct FreeWith {
  template <class Object>
  void operator()(Object* object) const {
    Free(object);
  }
};

template <class Object, auto Free>
using OpensslPtr = std::unique_ptr<Object, FreeWith<Free>>;

}  // namespace freshet
