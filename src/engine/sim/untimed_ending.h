#pragma once

#include "engine/base/services.h"
#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// What follows a program's only measured region, such as a workload's check of itself, counts for
// no stat. So it need not be timed.
class UntimedEnding {
 public:
  // `allowed` is false if the hardware is being checked, or the power may yet be cut.
  UntimedEnding(Services& services, bool allowed);

  // At ROI_END. The timing goes on if a section is open.
  void begin(Thread& thread);
  // At ROI_BEGIN. Throws BadInput if the timing has ended.
  void refuseRegion() const;
  bool hasBegun() const { return begun_; }

 private:
  Services& services_;
  bool wanted_, begun_ = false;
};

}  // namespace sspsim::engine
