#pragma once

#include <memory>
#include <vector>

#include "engine/core/core.h"

namespace sspsim::engine {

// All the cores of the machine.
class Cores {
 public:
  Cores(const Settings& settings, Stats& stats, Machine& machine, Scheduler& scheduler,
        HeapView& heap) {
    for (CoreId id = 0; id < settings[kCores]; ++id) {
      cores_.push_back(std::make_unique<Core>(id, settings, stats, machine, scheduler, heap));
    }
    machine.onWake([this](CoreId core) { cores_[core]->port().wake(); });
  }
  Cores(const Cores&) = delete;
  Cores& operator=(const Cores&) = delete;

  size_t size() const { return cores_.size(); }
  Core& operator[](size_t id) const { return *cores_[id]; }
  // Keeps every core idle until then.
  void holdUntil(Cycle time) const {
    for (const auto& core : cores_) core->holdUntil(time);
  }
  // Takes the page out of every TLB.
  void forgetPage(GuestAddr page) const {
    for (const auto& core : cores_) core->port().forgetPage(page);
  }

 private:
  std::vector<std::unique_ptr<Core>> cores_;
};

}  // namespace sspsim::engine
