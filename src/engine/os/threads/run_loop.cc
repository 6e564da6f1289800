#include "engine/os/threads/run_loop.h"

#include <utility>

namespace sspsim::engine {

bool RunLoop::resume() {
  bool paused = false;
  do {
    if (hostWork_ != nullptr) (*std::exchange(hostWork_, nullptr))();
    inFiber_ = true;
    paused = scheduler_.resume();
    inFiber_ = false;
  } while (hostWork_ != nullptr);
  if (failure_) std::rethrow_exception(failure_);
  return paused;
}

void RunLoop::onHostStack(const Done& work) {
  if (!inFiber_) return work();
  hostWork_ = &work;
  pause();
}

void RunLoop::exit(Exit exit) {
  exit_ = exit;
  stop();
}

void RunLoop::fail(std::exception_ptr error) {
  failure_ = std::move(error);
  stop();
}

void RunLoop::stop() {
  while (true) pause();
}

}  // namespace sspsim::engine
