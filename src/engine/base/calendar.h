#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "persist/types.h"

namespace sspsim::engine {

// When a bank or a bus is busy. Cores stamp their requests out of order, so a request may still
// fit in a gap before one that was booked earlier. Only the latest bookings are remembered.
template <size_t kRemembered>
class BasicCalendar {
 public:
  // The first time from `from` at which it is free for `length`.
  Cycle firstGap(Cycle from, Cycle length) const {
    for (size_t i = firstAfter(from); i < count_ && from + length > at(i).start; ++i) {
      from = std::max(from, at(i).end);
    }
    return from;
  }

  // May overlap what is booked.
  void book(Cycle start, Cycle end) {
    if (count_ != 0 && start >= at(count_ - 1).start && start <= at(count_ - 1).end) {
      at(count_ - 1).end = std::max(at(count_ - 1).end, end);
      return;
    }
    if (count_ == kRemembered) {
      ++first_;
      --count_;
    }
    size_t i = count_++;
    for (; i > 0 && at(i - 1).start > start; --i) at(i) = at(i - 1);
    // Ends stay in order too, which firstAfter relies on.
    at(i) = {start, i > 0 ? std::max(end, at(i - 1).end) : end};
    for (; i + 1 < count_ && at(i + 1).end < at(i).end; ++i) at(i + 1).end = at(i).end;
  }

  Cycle reserve(Cycle from, Cycle length) {
    const Cycle start = firstGap(from, length);
    book(start, start + length);
    return start;
  }

 private:
  struct Span {
    Cycle start, end;
  };

  Span& at(size_t i) { return spans_[(first_ + i) % kRemembered]; }
  const Span& at(size_t i) const { return spans_[(first_ + i) % kRemembered]; }

  size_t firstAfter(Cycle time) const {
    size_t i = count_;
    while (i > 0 && at(i - 1).end > time) --i;
    return i;
  }

  std::array<Span, kRemembered> spans_{};
  size_t first_ = 0, count_ = 0;
};

using Calendar = BasicCalendar<64>;
// For what all the requests in a controller's queues pass through.
using Bus = BasicCalendar<256>;

// Entries that are each held until a known time: MSHRs, read queues, page walkers.
class Pool {
 public:
  explicit Pool(size_t entries) : entries_(entries), freeAt_(kRoom * entries) {}

  // The entry that is free first. The caller starts no sooner, and sets it to when it is done.
  Cycle& take() {
    if (first_ + entries_ == freeAt_.size()) {
      std::copy(freeAt_.end() - static_cast<std::ptrdiff_t>(entries_), freeAt_.end(),
                freeAt_.begin());
      first_ = 0;
    }
    const Cycle latest = freeAt_[first_++];
    size_t at = first_ + entries_ - 1;
    for (; at > first_ && freeAt_[at - 1] > latest; --at) freeAt_[at] = freeAt_[at - 1];
    freeAt_[at] = latest;
    return freeAt_[first_];
  }
  bool full(Cycle time) const { return holds(entries_, time); }
  // Whether so many are held at that time.
  bool holds(size_t count, Cycle time) const {
    const size_t others = count - (count != 0 && freeAt_[first_] > time ? 1 : 0);
    return others == 0 || (others < entries_ && freeAt_[first_ + entries_ - others] > time);
  }

 private:
  static constexpr size_t kRoom = 8;

  // The entries start at `first_` with the one that was taken last. The others follow in order.
  size_t entries_, first_ = 0;
  std::vector<Cycle> freeAt_;
};

}  // namespace sspsim::engine
