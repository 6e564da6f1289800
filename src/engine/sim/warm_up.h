#pragma once

#include "engine/base/services.h"
#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// Leaves the first transactions of the measured region out of it: so many, or as many as it takes
// for throughput and writes to settle.
class WarmUp {
 public:
  explicit WarmUp(Services& services);

  // The program's first ROI_BEGIN has come, so what was counted before is void.
  void startAgain();
  bool isDue() const { return stats_[transactions_] >= next_; }
  // Between two blocks of the running thread, once that is so.
  void check(Thread& thread);
  // Throws RunFailed if it has left nothing to measure.
  void programEnds();

  // The transactions that were left out. Under `find`, those that would do.
  uint64_t length() const { return length_; }
  bool hasStoppedTheRun() const { return mode_ == Mode::kFind && length_ != 0; }

 private:
  enum class Mode : uint8_t { kFixed, kAuto, kFind };
  static constexpr uint64_t kNone = ~uint64_t{0};

  bool settles();
  // With a remark, if it has not ended.
  void giveUp();

  Services& services_;
  Stats& stats_;
  const Stat& transactions_;
  const Mode mode_;
  const uint64_t first_;
  uint64_t next_, length_ = 0, dirty_ = 0;
  bool startedAgain_ = false;
};

}  // namespace sspsim::engine
