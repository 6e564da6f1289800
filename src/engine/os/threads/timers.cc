#include "engine/os/threads/timers.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

// A shorter period still counts each expiry, but rings for several at once.
constexpr Nanoseconds kShortestPeriod = kMicrosecond;
constexpr unsigned kRingsPerPause = 1024;

}  // namespace

std::shared_ptr<Timers::Timer> Timers::make(Clocks::Id clock, Ring ring) {
  const auto gone = [](const std::weak_ptr<Timer>& timer) { return timer.expired(); };
  timers_.erase(std::remove_if(timers_.begin(), timers_.end(), gone), timers_.end());
  auto timer = std::make_shared<Timer>(Timer{clock, std::move(ring)});
  timers_.push_back(timer);
  return timer;
}

Timers::Setting Timers::get(const Timer& timer, Cycle time) const {
  const auto [due, interval] = timer.setting;
  if (due == 0) return {0, interval};
  return {due - std::min(due - 1, clocks_.read(timer.clock, time)), interval};
}

Timers::Setting Timers::set(Timer& timer, Setting setting, bool absolute, Cycle time) {
  const Setting before = get(timer, time);
  if (setting.value != 0 && !absolute) setting.value += clocks_.read(timer.clock, time);
  timer.setting = setting;
  ringThoseDue(time);
  return before;
}

void Timers::ringThoseDue(Cycle time) {
  anyRunning_ = anyCountsCpuTime_ = false;
  next_ = kNever;
  for (const std::weak_ptr<Timer>& each : timers_) {
    const std::shared_ptr<Timer> timer = each.lock();
    if (timer == nullptr || timer->setting.value == 0) continue;
    auto& [due, interval] = timer->setting;
    const Nanoseconds now = clocks_.read(timer->clock, time);
    if (due <= now) {
      const uint64_t expiries = 1 + (interval != 0 ? (now - due) / interval : 0);
      due = interval != 0 ? due + expiries * interval : 0;
      timer->ring(expiries, time);
      if (due == 0) continue;
    }
    anyRunning_ = true;
    if (timer->clock.kind != Clocks::Id::Kind::kWall) {
      anyCountsCpuTime_ = true;
      continue;
    }
    const Nanoseconds least = interval != 0 && interval < kShortestPeriod ? kShortestPeriod : 0;
    next_ = std::min(next_, clocks_.after(time, std::max(due - now, least)));
  }
  if (next_ == kNever) return;
  if (!alarm_) alarm_.emplace([this] { keepTime(); });
  scheduler_.wake(*alarm_, next_);
}

void Timers::keepTime() {
  for (unsigned rings = 1;; ++rings) {
    ringThoseDue(scheduler_.current().time);
    // The host looks for Ctrl-C, in case no thread ever wakes.
    if (rings % kRingsPerPause == 0) runLoop_.pause();
    if (next_ == kNever) {
      scheduler_.block();
    } else {
      scheduler_.advanceTo(next_);
    }
  }
}

}  // namespace sspsim::engine
