// The files that threads wait on: pipes, and the counters of eventfd and timerfd_create.
#pragma once

#include <deque>

#include "engine/os/files/file_events.h"
#include "engine/os/signals/signals.h"
#include "engine/os/threads/timers.h"

namespace sspsim::engine {

class PipeEnd : public OpenFile {
 public:
  struct Pipe {
    uint64_t inode, capacity = 1 << 16;
    std::deque<uint8_t> bytes{};
    bool hasReader = true, hasWriter = true;
    uint64_t readersWakeUps = 0, writersWakeUps = 0;
  };

  PipeEnd(int flags, std::shared_ptr<Pipe> pipe, FileEvents& events, Signals& signals)
      : OpenFile(flags), pipe_(std::move(pipe)), events_(events), signals_(signals) {}
  ~PipeEnd() override;

  Pipe& pipe() const { return *pipe_; }
  FileStatus status() const override { return {S_IFIFO | 0600, 0, pipe_->inode}; }
  uint64_t read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint64_t write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint32_t readiness() const override;
  std::optional<uint64_t> wakeUps() const override {
    return readable() ? pipe_->readersWakeUps : pipe_->writersWakeUps;
  }
  uint64_t bytesReady() override { return pipe_->bytes.size(); }

 private:
  uint64_t room() const { return pipe_->capacity - pipe_->bytes.size(); }
  uint64_t writeSome(Thread& thread, uint64_t buffer, uint64_t size, bool whole);

  const std::shared_ptr<Pipe> pipe_;
  FileEvents& events_;
  Signals& signals_;
};

// A read waits until its count is above zero, and takes that.
class CounterFile : public OpenFile {
 public:
  CounterFile(int flags, FileEvents& events, uint64_t count = 0, bool takesOne = false)
      : OpenFile(O_RDWR | flags), events_(events), count_(count), takesOne_(takesOne) {}

  FileStatus status() const override { return {0600}; }
  uint64_t read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint32_t readiness() const override { return count_ != 0 ? POLLIN : 0; }
  std::optional<uint64_t> wakeUps() const override { return wakeUps_; }

 protected:
  void setCount(uint64_t count, Cycle time);

  FileEvents& events_;
  uint64_t count_;

 private:
  const bool takesOne_;
  uint64_t wakeUps_ = 0;
};

class EventFile : public CounterFile {
 public:
  using CounterFile::CounterFile;

  uint64_t write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint32_t readiness() const override {
    return CounterFile::readiness() | (count_ < kMost ? POLLOUT : 0);
  }

 private:
  static constexpr uint64_t kMost = ~uint64_t{1};
};

class TimerFile : public CounterFile {
 public:
  TimerFile(int flags, FileEvents& events, Timers& timers)
      : CounterFile(flags, events), timer_(timers.make({}, [this](uint64_t more, Cycle time) {
          setCount(count_ + more, time);
        })) {}

  Timers::Timer& timer() const { return *timer_; }
  void forgetExpiries() { count_ = 0; }

 private:
  const std::shared_ptr<Timers::Timer> timer_;
};

}  // namespace sspsim::engine
