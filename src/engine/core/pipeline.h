#pragma once

#include <algorithm>
#include <vector>

#include "engine/core/block.h"
#include "persist/parameters.h"

namespace sspsim::engine {

// The times at which the entries of an in-order queue come free.
class ReleaseRing {
 public:
  explicit ReleaseRing(size_t entries) : times_(entries), at_(&times_.back()) {}
  ReleaseRing(const ReleaseRing&) = delete;
  ReleaseRing& operator=(const ReleaseRing&) = delete;

  Cycle nextFree() const { return *at_; }
  void push(Cycle release) {
    *at_ = release;
    at_ = (at_ == times_.data() ? times_.data() + times_.size() : at_) - 1;
  }

 private:
  std::vector<Cycle> times_;
  Cycle* at_;
};

// An out-of-order core without a tick. Each micro-op is timed once, in program order, against when
// its registers are ready, its port is free and the queues have room.
class Pipeline {
 public:
  explicit Pipeline(const Settings& settings);

  // When the latest micro-op was dispatched: the core's own clock.
  Cycle now() const { return dispatch_.cycle(); }
  Cycle retired() const { return retire_.cycle(); }
  // The front end delivers nothing before this.
  void stallUntil(Cycle time) { frontEnd_ = std::max(frontEnd_, time); }

  void skipTo(Cycle time) {
    dispatch_.take(time);
    retire_.take(time);
  }

  // Dispatches no sooner than `queueFree`, and issues no sooner than `notBefore`.
  [[gnu::always_inline]] Cycle issue(const Uop& uop, Cycle queueFree = 0, Cycle notBefore = 0) {
    const Cycle dispatched = dispatch_.take(std::max({queueFree, frontEnd_, rob_.nextFree()}));
    Cycle operands = std::max(ready_[uop.sources[0]], ready_[uop.sources[1]]);
    if (__builtin_expect(uop.sources[2] != kNoSource, 0)) {
      operands = std::max({operands, ready_[uop.sources[2]], ready_[uop.sources[3]]});
    }
    return takePort(uop.port, std::max({dispatched + 1, operands, notBefore}));
  }

  // Returns when it retires.
  [[gnu::always_inline]] Cycle complete(const Uop& uop, Cycle time) {
    produce(uop, time);
    completed_ = time;
    const Cycle retired = retire_.take(time + 1);
    rob_.push(retired);
    return retired;
  }
  Cycle lastCompleted() const { return completed_; }

  void produce(const Uop& uop, Cycle time) {
    const auto [first, second, third] = uop.targets;
    ready_[first] = ready_[second] = ready_[third] = time;
  }
  // The latest micro-op took longer than was thought.
  void extend(const Uop& uop, Cycle time) {
    if (time <= completed_) return;
    produce(uop, completed_ = time);
    retire_.delay(time + 1);
  }

  ReleaseRing loadQueue, storeQueue;

 private:
  // An in-order stage that takes `width` micro-ops a cycle.
  // Its cycle and its place in that are one number, so the host needs no branch, which it could not
  // predict. A cycle's places are the last that its low bits can count.
  class Stage {
   public:
    explicit Stage(uint64_t width) : first_(kPlaces - width), place_(first_ - 1) {}

    Cycle cycle() const { return place_ / kPlaces; }
    Cycle take(Cycle time) {
      const Cycle taken = std::max(time, (place_ + 1) / kPlaces);
      place_ = std::max(place_ + 1, taken * kPlaces + first_);
      return taken;
    }
    void delay(Cycle time) { place_ = std::max(place_, time * kPlaces + place_ % kPlaces); }

   private:
    static constexpr uint64_t kPlaces = 32;

    const uint64_t first_;
    uint64_t place_;
  };

  // One word for each cycle: which cycle it is, and five counters, for all issues and for each
  // port. They start so that they carry into their top bit when they are used up.
  static constexpr unsigned kCounterBits = 5, kTagShift = 5 * kCounterBits, kWindow = 1024;
  static constexpr unsigned kUsedUp = 1 << (kCounterBits - 1);

  static constexpr std::array<uint32_t, 4> kSteps{1 | 1 << kCounterBits, 1 | 1 << 2 * kCounterBits,
                                                  1 | 1 << 3 * kCounterBits,
                                                  1 | 1 << 4 * kCounterBits};

  [[gnu::always_inline]] bool tryPort(uint64_t step, Cycle time) {
    uint64_t& slot = slots_[time % kWindow];
    const uint64_t fresh = (time << kTagShift) + unused_, counted = slot - fresh;
    const uint64_t counters = fresh + (counted & -static_cast<uint64_t>(counted < 1 << kTagShift));
    if (__builtin_expect((counters & step * kUsedUp) != 0, 0)) return false;
    slot = counters + step;
    return true;
  }
  [[gnu::always_inline]] Cycle takePort(Port port, Cycle time) {
    const uint64_t step = kSteps[raw(port)];
    while (!tryPort(step, time))
      asm("" : "+r"(++time));  // Keeps a loop's set-up off the first try.
    return time;
  }

  Stage dispatch_, retire_;
  ReleaseRing rob_;
  Cycle frontEnd_ = 0, completed_ = 0;
  uint64_t unused_ = 0;
  std::array<Cycle, kRegs> ready_{};
  std::array<uint64_t, kWindow> slots_{};
};

}  // namespace sspsim::engine
