#include "gem5/regions.h"

#include "persist/drift.h"

namespace sspsim::gem5_host {

void Regions::startClock() {
  clockRuns_ = true;
  start_ = read_();
  resumeDrift(running_, start_.cycles);
}

void Regions::stopClock() {
  if (!std::exchange(clockRuns_, false)) return;
  const Reading now = read_();
  running_[kCycles] += now.cycles - start_.cycles;
  running_[kInstructions] += now.instructions - start_.instructions;
}

void Regions::open() {
  running_ = measured_;
  state_ = State::kOpen;
  hostStart_ = Clock::now();
  startClock();
}

void Regions::close() {
  stopClock();
  measured_ = running_;
  hostSeconds_ = hostSeconds();
  state_ = State::kClosed;
}

void Regions::reset() {
  running_.reset();
  measured_.reset();
  hostSeconds_ = 0;
  hostStart_ = Clock::now();
  if (clockRuns_ || isClosed()) startClock();
  if (isClosed()) state_ = State::kWholeRun;
}

uint64_t Regions::operator[](const Stat& stat) const {
  if (isClosed()) return measured_[stat];
  uint64_t value = running_[stat];
  if (clockRuns_ && &stat == &kCycles) value += read_().cycles - start_.cycles;
  if (clockRuns_ && &stat == &kInstructions) value += read_().instructions - start_.instructions;
  return value;
}

std::map<std::string, uint64_t> Regions::byName() const {
  std::map<std::string, uint64_t> values = (isClosed() ? measured_ : running_).byName();
  for (const Stat* stat : {&kCycles, &kInstructions}) values[stat->name] = (*this)[*stat];
  return values;
}

double Regions::hostSeconds() const {
  const std::chrono::duration<double> open = Clock::now() - hostStart_;
  return hostSeconds_ + (isClosed() ? 0 : open.count());
}

}  // namespace sspsim::gem5_host
