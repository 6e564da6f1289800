#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "persist/types.h"

namespace sspsim::engine {

// The clock of the memory controllers and of background work. Ties run in the order scheduled.
class EventQueue {
 public:
  Cycle now() const { return now_; }
  Cycle nextTime() const { return next_; }
  bool empty() const { return events_.empty(); }

  template <typename Action>
  void at(Cycle time, Action&& action) {
    Done* const slot = insert(std::max(time, now_));
    slot->~Done();
    new (slot) Done(std::forward<Action>(action));
  }

  void runNext() {
    const Event event = events_.back();
    events_.pop_back();
    next_ = events_.empty() ? kNever : events_.back().time;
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
    Done* action;
  };

  // Returns the place for its action.
  Done* insert(Cycle time) {
    if (spare_.empty()) spare_.push_back(&actions_.emplace_back());
    const Event event{time, spare_.back()};
    spare_.pop_back();
    Event* at = &events_.emplace_back();
    for (; at != events_.data() && at[-1].time <= time; --at) *at = at[-1];
    *at = event;
    next_ = std::min(next_, time);
    return event.action;
  }

  Cycle now_ = 0, next_ = kNever;
  std::vector<Event> events_;  // The latest first. There are few, and most new ones are near.
  std::deque<Done> actions_;
  std::vector<Done*> spare_;
};

}  // namespace sspsim::engine
