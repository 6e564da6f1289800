#include "engine/sim/untimed_setup.h"

#include "engine/os/threads/timers.h"
#include "engine/sim/setup_player.h"

namespace sspsim::engine {

UntimedSetup::UntimedSetup(Services& services, LogicalHeap& heap, bool recovered, SetupStore* store)
    : services_(services),
      clock_(services.get<GuestClock>()),
      heap_(heap),
      recovered_(recovered),
      store_(store) {}

bool UntimedSetup::begin(const Thread& thread) {
  if (!clock_.timed() || services_.get<Process>().everThreaded() || recovered_ ||
      thread.inSection() || services_.get<AddressSpace>().touchedHeapPages().size() != 0) {
    return false;
  }
  hostStart_ = Clock::now();
  clock_.setTimed(false);
  heap_.leaveNvram();
  return true;
}

void UntimedSetup::beginOrSkip(Thread& thread) {
  if (!begin(thread) || store_ == nullptr || services_.get<Timers>().anyRunning()) return;
  SetupStore& store = *std::exchange(store_, nullptr);  // A second set-up would find no heap.
  // Each run then makes the same calls for its translations.
  thread.executor().markTranslationsStale();
  thread.executor().flushStaleTranslations();
  const uint64_t start = SetupTap::digestOf(services_, thread);
  std::optional<PageFile> saved;
  auto& runLoop = services_.get<RunLoop>();
  for (bool damaged = false; !saved;) {
    int found = SetupStore::kNone;
    runLoop.onHostStack([&] {
      if (damaged) store.discard();
      found = store.find(start);
    });
    if (found == SetupStore::kNone) recorder_.emplace(services_, thread, store);
    if (found < 0) return;
    try {
      saved.emplace(found, 0, kChecksumSeed);
    } catch (const PageFile::Damaged&) {
      if (std::exchange(damaged, true)) return;
    }
  }
  SetupPlayer(services_, thread, *saved).play();
  thread.executor().markTranslationsStale();
  shared_ = true;
}

void UntimedSetup::end(Thread& thread) {
  if (!running()) return;
  if (thread.inSection()) {
    throw GuestError("untimed set-up ends inside a section (under --skip, raise sim.skip_warmup)");
  }
  if (recorder_) recorder_->finish();
  services_.get<FrontEnd>().dropQuickCode();
  heap_.format();
  clock_.setTimed(true);
  thread.core().restartAt(thread.now());
  // From here on, nothing depends on how the thread got here.
  thread.executor().markTranslationsStale();
  thread.user().interrupt(thread.now());
  hostSeconds_ += std::chrono::duration<double>(Clock::now() - hostStart_).count();
  if (formatted_) formatted_();
}

}  // namespace sspsim::engine
