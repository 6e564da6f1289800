#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "engine/crash/states/state_space.h"

namespace sspsim::engine {

// The bytes that a restart reads of the heap that it was given, in the order of their first reads.
// Those that it has written itself do not count.
class Footprint : public HeapWatcher {
 public:
  const std::vector<Bytes>& reads() const { return reads_; }
  // It is called with each of them, as it is made.
  void onRead(std::function<void(Bytes)> tell) { tell_ = std::move(tell); }

  // Reads do not count while this holds.
  void ignoreWhile(std::function<bool()> ignored) { ignored_ = std::move(ignored); }

  void reading(GuestAddr start, uint64_t bytes) override {
    if (ignored_ && ignored_()) return;
    forEachNew(start, bytes, [this](Bytes read) {
      if (tell_) tell_(read);
      if (reads_.empty() || reads_.back().line != read.line) reads_.push_back({read.line, 0});
      reads_.back().mask |= read.mask;
    });
  }
  void replacing(GuestAddr start, uint64_t bytes, bool tentative) override {
    forEachNew(start, bytes, [&](Bytes written) {
      if (tentative) tentative_.push_back(written);
    });
  }
  void undone() override {
    for (const Bytes& bytes : std::exchange(tentative_, {})) reads_.push_back(bytes);
  }

 private:
  template <typename Visit>
  void forEachNew(GuestAddr start, uint64_t bytes, Visit visit) {
    for (uint64_t at = heapOffset(start), end = at + bytes; at < end;) {
      const uint64_t part = std::min(end - at, kLineBytes - at % kLineBytes);
      uint64_t& known = known_[lineAt(at)];
      const uint64_t mask = ~uint64_t{0} >> (kLineBytes - part) << at % kLineBytes & ~known;
      known |= mask;
      if (mask != 0) visit(Bytes{lineAt(at), mask});
      at += part;
    }
  }

  FlatMap<Line, uint64_t> known_;
  std::vector<Bytes> reads_, tentative_;
  std::function<void(Bytes)> tell_;
  std::function<bool()> ignored_;
};

}  // namespace sspsim::engine
