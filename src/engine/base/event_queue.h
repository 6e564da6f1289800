#pragma once

#include <algorithm>
#include <deque>
#include <queue>
#include <vector>

#include "persist/types.h"

namespace sspsim::engine {

// The clock of the memory controllers and of background work. Ties run in the order scheduled.
class EventQueue {
 public:
  Cycle now() const { return now_; }
  Cycle nextTime() const { return next_; }
  bool empty() const { return near_.empty() && far_.empty(); }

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
    (*event.action)();
    *event.action = nullptr;
    spare_.push_back(event.action);
  }

  void runAll() {
    while (!empty()) runNext();
  }

  // There must be no event before `time`.
  void advance(Cycle time) { now_ = std::max(now_, time); }

 private:
  struct Event {
    Cycle time;
    uint64_t order;
    Done* action;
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
    return event.action;
  }

  Cycle now_ = 0, next_ = kNever;
  uint64_t order_ = 0;
  // There are usually few, and a sorted array, the latest first, is then quicker than a heap.
  std::vector<Event> near_;
  std::priority_queue<Event> far_;
  std::deque<Done> actions_;
  std::vector<Done*> spare_;
};

}  // namespace sspsim::engine
