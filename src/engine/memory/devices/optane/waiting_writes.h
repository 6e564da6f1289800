#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "persist/host.h"

namespace sspsim::engine {

// The writes that wait for room in one controller's queues. Each waits in the slice of L3 that its
// address hashes to, and the slices take turns. So one line's writes keep their order, but the
// lines of a media line fall further apart the more writes are waiting. And one that meets a full
// queue holds up those behind it in its slice, whichever DIMM they are for.
class WaitingWrites {
 public:
  struct Write {
    uint64_t address;
    WriteId id;
  };

  explicit WaitingWrites(size_t slices) : slices_(slices) {}

  size_t size() const { return size_; }
  void push(Write write) {
    slices_[mix(write.address / kLineBytes) % slices_.size()].push_back(write);
    ++size_;
  }
  // The next slice's oldest write, among those that `hasRoom` accepts.
  template <typename HasRoom>
  std::optional<Write> pop(HasRoom hasRoom) {
    for (size_t tries = size_ != 0 ? slices_.size() : 0; tries != 0; --tries) {
      std::deque<Write>& slice = slices_[turn_ = (turn_ + 1) % slices_.size()];
      if (slice.empty() || !hasRoom(slice.front())) continue;
      const Write write = slice.front();
      slice.pop_front();
      --size_;
      return write;
    }
    return std::nullopt;
  }

 private:
  std::vector<std::deque<Write>> slices_;
  size_t size_ = 0, turn_ = 0;
};

}  // namespace sspsim::engine
