#pragma once

#include "persist/line_store.h"
#include "persist/parameters.h"
#include "persist/types.h"

namespace sspsim::engine {

class Process;
class Thread;

// /dev/swap: a block device that starts as zeros and keeps nothing after the run. Requests overlap
// their latencies and share its bandwidth, and the caller sleeps until its own is done.
class SwapDevice {
 public:
  static constexpr const char* kPath = "/dev/swap";
  static constexpr uint64_t kBytes = 64 * kGiB;

  SwapDevice(Process& process, const Settings& settings);

  // Each returns the bytes that it moved.
  uint64_t read(Thread& thread, uint64_t offset, uint64_t buffer, uint64_t size);
  uint64_t write(Thread& thread, uint64_t offset, uint64_t buffer, uint64_t size);

 private:
  void wait(Thread& thread, uint64_t bytes, const Parameter& latency);

  Process& process_;
  const Settings settings_;
  Cycle busyUntil_ = 0;
  LineStore contents_;
};

}  // namespace sspsim::engine
