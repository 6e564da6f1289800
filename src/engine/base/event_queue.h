#pragma once

#include <algorithm>
#include <deque>
#include <queue>
#include <utility>
#include <vector>

#include "persist/types.h"

namespace sspsim::engine {

// What set some work going. Only a Ledger gives it a value, or a meaning.
enum class Origin : uint32_t {};

class OriginWatcher {
 public:
  virtual ~OriginWatcher() = default;
  // What has happened since the last call was this one's doing.
  virtual void leaving(Origin origin) = 0;
};

// The clock of the memory controllers and of background work. Ties run in the order scheduled.
class EventQueue {
 public:
  Cycle now() const { return now_; }
  Cycle nextTime() const { return next_; }
  bool empty() const { return near_.empty() && far_.empty(); }

  // An event runs with the origin of whatever scheduled it.
  Origin origin() const { return origin_; }
  void setOrigin(Origin origin) {
    if (__builtin_expect(origin != origin_, 0)) watcher_->leaving(std::exchange(origin_, origin));
  }
  void watchOrigins(OriginWatcher& watcher) { watcher_ = &watcher; }

  template <typename Action>
  void at(Cycle time, Action&& action) {
    Done* const slot = insert(std::max(time, now_));
    slot->~Done();
    new (slot) Done(std::forward<Action>(action));
  }

  void runNext() {
    const bool near = far_.empty() || (!near_.empty() && far_.top() < near_.back());
    const Event event = near ? near_.back() : far_.top();
    if (near) {
      near_.pop_back();
    } else {
      far_.pop();
    }
    next_ = std::min(near_.empty() ? kNever : near_.back().time,
                     far_.empty() ? kNever : far_.top().time);
    advance(event.time);
    const Origin before = origin_;
    setOrigin(event.action->origin);
    event.action->run();
    setOrigin(before);
    event.action->run = nullptr;
    spare_.push_back(event.action);
  }

  void runAll() {
    while (!empty()) runNext();
  }

  // There must be no event before `time`.
  void advance(Cycle time) { now_ = std::max(now_, time); }

 private:
  struct Pending {
    Done run;
    Origin origin{};
  };
  struct Event {
    Cycle time;
    uint64_t order;
    Pending* action;
    // Whether it runs later.
    bool operator<(const Event& other) const {
      return time != other.time ? time > other.time : order > other.order;
    }
  };
  static constexpr size_t kMostNear = 64;

  // Returns the place for its action.
  Done* insert(Cycle time) {
    if (spare_.empty()) spare_.push_back(&actions_.emplace_back());
    const Event event{time, order_++, spare_.back()};
    spare_.pop_back();
    if (near_.size() < kMostNear) {
      Event* at = &near_.emplace_back();
      for (; at != near_.data() && at[-1].time <= time; --at) *at = at[-1];
      *at = event;
    } else {
      far_.push(event);
    }
    next_ = std::min(next_, time);
    event.action->origin = origin_;
    return &event.action->run;
  }

  Cycle now_ = 0, next_ = kNever;
  uint64_t order_ = 0;
  // There are usually few, and a sorted array, the latest first, is then quicker than a heap.
  std::vector<Event> near_;
  std::priority_queue<Event> far_;
  std::deque<Pending> actions_;
  std::vector<Pending*> spare_;
  Origin origin_{};
  OriginWatcher* watcher_ = nullptr;
};

}  // namespace sspsim::engine
