#pragma once

#include "engine/os/files/open_file.h"
#include "engine/os/threads/thread_scheduler.h"
#include "persist/line_store.h"

namespace sspsim::engine {

// /dev/swap: a block device that starts as zeros and keeps nothing after the run. Requests overlap
// their latencies and share its bandwidth, and the caller sleeps until its own is done.
class SwapDevice {
 public:
  static constexpr const char* kPath = "/dev/swap";
  static constexpr uint64_t kBytes = 64 * kGiB;

  SwapDevice(const Settings& settings, const GuestClock& clock, ThreadScheduler& threads)
      : settings_(settings), clock_(clock), threads_(threads) {}

  // Each returns the bytes that it moved.
  uint64_t read(Thread& thread, uint64_t offset, uint64_t buffer, uint64_t size);
  uint64_t write(Thread& thread, uint64_t offset, uint64_t buffer, uint64_t size);
  std::shared_ptr<MappedFile> mapped() const;

 private:
  void wait(Thread& thread, uint64_t bytes, const Parameter& latency);

  const Settings& settings_;
  const GuestClock& clock_;
  ThreadScheduler& threads_;
  Cycle busyUntil_ = 0;
  LineStore contents_;
};

class SwapFile : public SeekableFile {
 public:
  SwapFile(int flags, SwapDevice& device) : SeekableFile(flags), device_(device) {}

  FileStatus status() const override { return {S_IFBLK | 0666, 0, 1}; }
  std::shared_ptr<MappedFile> mapped() override { return device_.mapped(); }

 private:
  uint64_t end() const override { return SwapDevice::kBytes; }
  void readAt(Thread& thread, uint64_t offset, uint64_t buffer, uint64_t size) override {
    device_.read(thread, offset, buffer, size);
  }
  uint64_t writeAt(Thread& thread, Offset offset, uint64_t buffer, uint64_t size) override {
    const uint64_t from = offset.value_or(end());
    return from + device_.write(thread, from, buffer, size);
  }

  SwapDevice& device_;
};

}  // namespace sspsim::engine
