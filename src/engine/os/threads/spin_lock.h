#pragma once

#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// Makes system calls that suspend their thread take turns at one of the kernel's tables.
class SpinLock {
 public:
  class Held {
   public:
    Held(SpinLock& lock, Thread& thread) : lock_(lock) {
      while (lock.held_) thread.spin();
      lock.held_ = true;
    }
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() { lock_.held_ = false; }

   private:
    SpinLock& lock_;
  };

 private:
  bool held_ = false;
};

}  // namespace sspsim::engine
