#pragma once

#include <algorithm>
#include <queue>
#include <vector>

#include "persist/types.h"

namespace sspsim::engine {

// The clock of the memory controllers and of background work. Ties run in the order scheduled.
class EventQueue {
 public:
  Cycle now() const { return now_; }
  Cycle nextTime() const { return next_; }
  bool empty() const { return heap_.empty(); }

  void at(Cycle time, Done action) {
    if (spare_.empty()) {
      spare_.push_back(actions_.size());
      actions_.emplace_back();
    }
    actions_[spare_.back()] = std::move(action);
    heap_.push({std::max(time, now_), order_++, spare_.back()});
    spare_.pop_back();
    next_ = heap_.top().time;
  }

  void runNext() {
    const Event event = heap_.top();
    heap_.pop();
    next_ = heap_.empty() ? kNever : heap_.top().time;
    advance(event.time);
    const Done action = std::move(actions_[event.action]);
    spare_.push_back(event.action);
    action();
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
    size_t action;
    bool operator<(const Event& other) const {
      return time != other.time ? time > other.time : order > other.order;
    }
  };

  Cycle now_ = 0, next_ = kNever;
  uint64_t order_ = 0;
  std::priority_queue<Event> heap_;
  std::vector<Done> actions_;  // Apart from the heap, so that sifting moves plain words.
  std::vector<size_t> spare_;
};

}  // namespace sspsim::engine
