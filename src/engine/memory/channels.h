#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "engine/memory/memory.h"

namespace sspsim::engine {

// Several memories side by side, which take 256 B of addresses each in turn.
class Channels final : public Memory {
 public:
  explicit Channels(std::vector<std::unique_ptr<Memory>> channels)
      : channels_(std::move(channels)) {}

  Cycle read(uint64_t address, Cycle arrival) override {
    return channelOf(address).read(within(address), arrival);
  }
  void write(uint64_t address, WriteId id) override {
    channelOf(address).write(within(address), id);
  }
  size_t backlog() const override {
    size_t total = 0;
    for (const auto& channel : channels_) total += channel->backlog();
    return total;
  }

 private:
  static constexpr uint64_t kStep = 256;

  Memory& channelOf(uint64_t address) const {
    return *channels_[address / kStep % channels_.size()];
  }
  uint64_t within(uint64_t address) const {
    return address / kStep / channels_.size() * kStep + address % kStep;
  }

  const std::vector<std::unique_ptr<Memory>> channels_;
};

}  // namespace sspsim::engine
