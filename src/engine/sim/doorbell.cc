#include "engine/sim/doorbell.h"

namespace sspsim::engine {
namespace {

ssp_doorbell bellAt(GuestAddr address, unsigned size) {
  const uint64_t offset = raw(address) - kDoorbellBase;
  if (size != kWordBytes || offset % kWordBytes != 0 || offset / kWordBytes >= SSP_BELL_COUNT) {
    throw GuestError("a stray access to the doorbell page, at " + hex(SSP_DOORBELL_BASE + offset));
  }
  return static_cast<ssp_doorbell>(offset / kWordBytes);
}

}  // namespace

Doorbell::Doorbell(Services& services, Thread& thread, Executor& executor, Rtm& rtm)
    : clock_(services.get<GuestClock>()),
      sideEffects_(services.get<SideEffects>()),
      threads_(services.get<ThreadScheduler>()),
      space_(services.get<AddressSpace>()),
      machine_(services.get<Machine>()),
      heap_(services.get<HeapView>()),
      notes_(services.get<Notes>()),
      region_(services.get<MeasuredRegion>()),
      window_(services.get<InstructionWindow>()),
      setup_(services.get<UntimedSetup>()),
      ending_(services.get<UntimedEnding>()),
      warmUp_(services.get<WarmUp>()),
      thread_(thread),
      executor_(executor),
      rtm_(rtm) {}

void Doorbell::load(uint16_t uop, GuestAddr address, unsigned size) {
  if (rtm_.open()) return rtm_.doom(Rtm::Abort::kInstruction);
  if (bellAt(address, size) != SSP_BELL_STATUS) throw GuestError("a load from a doorbell command");
  if (clock_.timed()) thread_.core().readDoorbell(uop);
  std::memcpy(space_.bytes(address), &status_, sizeof status_);
}

void Doorbell::store(uint16_t uop, GuestAddr address, unsigned size, uint64_t value) {
  if (const auto note = notes_.noteAt(address, size)) return storeNote(uop, *note, value);
  const ssp_doorbell bell = bellAt(address, size);
  if (rtm_.open()) return rtm_.doom(Rtm::Abort::kInstruction);
  sideEffects_.note();
  if (bell == SSP_BELL_BEGIN) {
    thread_.section().pc = executor_.pc();
    threads_.keepOneCoreOutsideSections(thread_);
    executor_.flushStaleTranslations();  // It may have missed a shootdown meanwhile.
  }
  if (bell >= SSP_BELL_ROI_BEGIN && bell <= SSP_BELL_SETUP_END) {
    ringPhase(bell);
  } else if (clock_.timed()) {
    ringHardware(uop, bell, value);
  } else {
    ringUntimed(bell);
  }
}

void Doorbell::storeNote(uint16_t uop, uint64_t note, uint64_t value) {
  const Cycle retired = clock_.timed() ? thread_.core().retireUpTo(uop) : thread_.now();
  // The machine's clock is later if the thread has just waited at a fence.
  const Cycle time = std::max(retired, machine_.now());
  if (!rtm_.open()) {
    notes_.apply(thread_, note, value, time);
  } else if (!rtm_.doomed()) {
    notes_.applySpeculatively(thread_, note, value, time);
  }
}

void Doorbell::ringHardware(uint16_t uop, ssp_doorbell bell, uint64_t value) {
  thread_.section().beginning = bell == SSP_BELL_BEGIN;
  thread_.core().ring(uop, bell, value);
  thread_.section().beginning = false;
  if (bell == SSP_BELL_END) status_ = machine_.hardware().status(thread_.core().id());
}

void Doorbell::ringUntimed(ssp_doorbell bell) {
  const bool begins = bell == SSP_BELL_BEGIN;
  if (bell > SSP_BELL_ABORT || std::exchange(thread_.section().untimed, begins) == begins) {
    throw GuestError(begins ? "a section is already open" : "there is no open section to close");
  }
  heap_.ringing(thread_.core().id(), bell, 0, false);
  if (bell == SSP_BELL_ABORT && space_.watcher() != nullptr) space_.watcher()->undone();
}

// A block's instructions are counted as it starts, but those after the store belong to the next
// phase, so they are counted again there.
void Doorbell::ringPhase(ssp_doorbell bell) {
  thread_.drainToCurrentInstruction();
  const Block* block = executor_.block();
  const Instruction* store = block != nullptr ? block->instructionAt(executor_.pc()) : nullptr;
  const int64_t rest = store != nullptr ? &block->instructions.back() - store : 0;
  if (clock_.timed()) thread_.core().recount(-rest);
  changePhase(bell);
  if (clock_.timed()) thread_.core().recount(rest);
}

void Doorbell::changePhase(ssp_doorbell bell) {
  if (bell <= SSP_BELL_ROI_END) window_.refuseMark();
  if (window_.exists()) return;  // It decides what is timed.
  switch (bell) {
    case SSP_BELL_SETUP_BEGIN:
      return setup_.beginOrSkip(thread_);
    case SSP_BELL_SETUP_END:
      return setup_.end(thread_);
    case SSP_BELL_ROI_BEGIN:
      if (region_.isOpen()) throw GuestError("ROI_BEGIN inside the measured region");
      ending_.refuseRegion();
      warmUp_.startAgain();
      setup_.end(thread_);
      return region_.open(thread_.now());
    default:
      if (region_.isClosed()) throw GuestError("ROI_END outside the measured region");
      region_.close(thread_.now());
      ending_.begin(thread_);
  }
}

}  // namespace sspsim::engine
