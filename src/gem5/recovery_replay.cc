#include "gem5/recovery_replay.h"

#include <utility>

#include "gem5/nvram_gate.h"

namespace sspsim::gem5_host {

void RecoveryReplay::start(NvramGate& gate, Done idle) {
  gate_ = &gate;
  idle_ = std::move(idle);
  advance();
}

void RecoveryReplay::advance() {
  const auto countDown = [this](size_t& writes) {
    ++writes;
    return [this, &writes] {
      --writes;
      advance();
    };
  };
  for (; !reading_ && next_ < steps_.size(); ++next_) {
    const Overlay::Step& step = steps_[next_];
    if (step.kind == Overlay::Step::kWrite) {
      gate_->write(step.address, countDown(unaccepted_), countDown(incomplete_));
    } else if (step.kind == Overlay::Step::kRead) {
      reading_ = true;
      gate_->read(step.address, [this] {
        reading_ = false;
        advance();
      });
    } else if ((awaitsArray_ ? incomplete_ : unaccepted_) != 0) {
      return;
    }
  }
  if (reading_) return;
  if (endedAt_ == 0) endedAt_ = gem5::curTick();
  if (incomplete_ == 0) idle_();
}

}  // namespace sspsim::gem5_host
