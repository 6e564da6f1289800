#pragma once

#include "engine/sim/instruction_window.h"
#include "engine/sim/rtm.h"
#include "engine/sim/untimed_ending.h"
#include "engine/sim/untimed_setup.h"
#include "engine/sim/warm_up.h"

namespace sspsim::engine {

// One thread's doorbell page: the registers through which the intrinsics of ssp_isa reach the
// hardware, and mark the measured region. ssp_isa/ssp_abi.h lists them. A runtime's notes follow.
class Doorbell {
 public:
  Doorbell(Services& services, Thread& thread, Executor& executor, Rtm& rtm);

  void load(uint16_t uop, GuestAddr address, unsigned size);
  void store(uint16_t uop, GuestAddr address, unsigned size, uint64_t value);

 private:
  void storeNote(uint16_t uop, uint64_t note, uint64_t value);
  void ringHardware(uint16_t uop, ssp_doorbell bell, uint64_t value);
  void ringUntimed(ssp_doorbell bell);
  void ringPhase(ssp_doorbell bell);
  void changePhase(ssp_doorbell bell);

  const GuestClock& clock_;
  SideEffects& sideEffects_;
  ThreadScheduler& threads_;
  const AddressSpace& space_;
  Machine& machine_;
  HeapView& heap_;
  Notes& notes_;
  MeasuredRegion& region_;
  const InstructionWindow& window_;
  UntimedSetup& setup_;
  UntimedEnding& ending_;
  WarmUp& warmUp_;
  Thread& thread_;
  Executor& executor_;
  Rtm& rtm_;
  uint64_t status_ = SSP_STATUS_COMMITTED;  // Of its last END, on whichever core that was.
};

}  // namespace sspsim::engine
