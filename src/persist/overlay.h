#pragma once

#include <utility>
#include <vector>

#include "persist/flat_map.h"
#include "persist/recovery.h"

namespace sspsim {

struct LineWrite {
  NvAddr address;
  LineData data;
};

// Lets recovery run on NVRAM without changing it, and notes what it does.
class Overlay : public RecoveryIo {
 public:
  struct Step {
    enum Kind : uint8_t { kRead, kWrite, kBarrier };
    Kind kind;
    NvAddr address;
  };

  explicit Overlay(const LineStore& base) : base_(base) {}

  const LineData& read(NvAddr address) override {
    if (keepsSteps) steps.push_back({Step::kRead, address});
    return peek(address);
  }
  void write(NvAddr address, const LineData& data) override {
    if (keepsSteps) steps.push_back({Step::kWrite, address});
    writes.push_back({address, data});
    put(address, data);
  }
  void barrier() override {
    if (keepsSteps) steps.push_back({Step::kBarrier, {}});
    barriers.push_back(writes.size());
  }

  // Neither is noted as recovery's.
  const LineData& peek(NvAddr address) const {
    const LineData* own = lines_.empty() ? nullptr : lines_.find(address);
    return own != nullptr ? *own : base_.read(raw(address));
  }
  void put(NvAddr address, const LineData& data) {
    if (peek(address) == data) return;
    if (lines_.find(address) == nullptr) changed_.push_back(address);
    lines_[address] = data;
  }

  // Where it may differ from the base.
  const std::vector<NvAddr>& changed() const { return changed_; }
  void applyTo(LineStore& store) const {
    for (const NvAddr address : changed_) store.at(raw(address)) = peek(address);
  }
  void reset() {
    for (const NvAddr address : changed_) lines_.erase(address);
    changed_.clear();
    writes.clear();
    barriers.clear();
    steps.clear();
  }

  std::vector<LineWrite> writes;
  std::vector<size_t> barriers;  // How many writes came before each.
  bool keepsSteps = false;
  std::vector<Step> steps;

 private:
  const LineStore& base_;
  FlatMap<NvAddr, LineData> lines_;
  std::vector<NvAddr> changed_;
};

// The steps that take time, on either host. Recovery reads one line at a time and each only once,
// posts its writes, and at a barrier waits until they are durable.
inline std::vector<Overlay::Step> timedSteps(const std::vector<Overlay::Step>& steps) {
  std::vector<Overlay::Step> timed;
  FlatMap<NvAddr, bool> held;
  for (const Overlay::Step& step : steps) {
    const bool again =
        step.kind != Overlay::Step::kBarrier && std::exchange(held[step.address], true);
    if (step.kind != Overlay::Step::kRead || !again) timed.push_back(step);
  }
  return timed;
}

}  // namespace sspsim
