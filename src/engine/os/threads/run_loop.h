#pragma once

#include <exception>
#include <optional>

#include "engine/base/scheduler.h"

namespace sspsim::engine {

// Passes control between the host's own stack and the threads' fibers, and ends the run.
class RunLoop {
 public:
  struct Exit {
    int status;
    Cycle time;
  };

  explicit RunLoop(Scheduler& scheduler) : scheduler_(scheduler) {}

  // For the host: runs threads until one pauses. Returns false if none can run, and throws what a
  // thread has failed with.
  bool resume();
  // Empty until the guest has exited.
  const std::optional<Exit>& exited() const { return exit_; }

  // The rest is for the running thread.
  void pause() { scheduler_.pause(); }
  // Does the work outside the thread's fiber, and lets nothing else run meanwhile.
  void onHostStack(const Done& work);
  // No thread runs again after these. They leave the fiber, so they must not be called in a catch
  // block: C++ keeps its exceptions in progress by host thread.
  [[noreturn]] void exit(Exit exit);
  [[noreturn]] void fail(std::exception_ptr error);

 private:
  [[noreturn]] void stop();

  Scheduler& scheduler_;
  std::optional<Exit> exit_;
  std::exception_ptr failure_;
  bool inFiber_ = false;
  const Done* hostWork_ = nullptr;
};

}  // namespace sspsim::engine
