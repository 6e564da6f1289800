#pragma once

#include <functional>

#include "engine/base/lazy_array.h"

namespace sspsim::engine {

// A stack of its own, so that a guest thread can stop in the middle of an instruction.
// swapcontext would do, but it makes a system call on each of the millions of switches.
class Fiber {
 public:
  // The host thread's own stack.
  Fiber() : stack_(1) {}
  // `body` must never return, and no exception may leave it.
  explicit Fiber(std::function<void()> body);

  // To be called on this fiber. It returns when another switches back.
  void switchTo(Fiber& other);

 private:
  static void start(Fiber* fiber);

  LazyArray<uintptr_t> stack_;
  std::function<void()> body_;
  void* saved_ = nullptr;
};

}  // namespace sspsim::engine
