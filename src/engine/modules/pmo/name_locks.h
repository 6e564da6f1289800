#pragma once

#include <map>
#include <string>

#include "engine/os/threads/wait_queue.h"

namespace sspsim::engine {

// One system call or detach at a time may work on an object's name. The others sleep.
class NameLocks {
 public:
  class Held {
   public:
    Held(NameLocks& locks, Thread& thread, std::string name)
        : locks_(locks), thread_(&thread), name_(std::move(name)) {
      locks.lock(thread, name_);
    }
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() {
      if (thread_ != nullptr) locks_.unlock(*thread_, name_);
    }
    // The name stays locked, and whoever takes it over must call unlock.
    void handOver() { thread_ = nullptr; }

   private:
    NameLocks& locks_;
    Thread* thread_;
    const std::string name_;
  };

  explicit NameLocks(ThreadScheduler& threads) : threads_(threads) {}

  void unlock(const Thread& thread, const std::string& name) {
    locked_.extract(name).mapped().wakeAll(thread);
  }
  // At exit: waits until no name is locked. Whoever wants one from now on sleeps for ever.
  void lockAllForGood(Thread& thread) {
    sleepIfExiting(thread);
    exiting_ = true;
    while (!locked_.empty()) locked_.begin()->second.sleep(thread);
  }

 private:
  void lock(Thread& thread, const std::string& name) {
    while (locked_.count(name) != 0) locked_.at(name).sleep(thread);
    sleepIfExiting(thread);
    locked_.emplace(name, threads_);
  }
  void sleepIfExiting(Thread& thread) const {
    while (exiting_) threads_.sleep(thread, kNever);
  }

  ThreadScheduler& threads_;
  std::map<std::string, WaitQueue> locked_;
  bool exiting_ = false;
};

}  // namespace sspsim::engine
