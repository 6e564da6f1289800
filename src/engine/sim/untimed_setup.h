#pragma once

#include <algorithm>

#include "engine/base/services.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {

// From SETUP_BEGIN to SETUP_END the guest builds its heap with no timing and no design. The heap is
// then copied into NVRAM, as if it had been formatted that way.
class UntimedSetup {
 public:
  // `recovered` says that the heap was left by a crash.
  UntimedSetup(Services& services, bool recovered)
      : clock_(services.get<GuestClock>()),
        process_(services.get<Process>()),
        space_(services.get<AddressSpace>()),
        heap_(services.get<HeapView>()),
        nvram_(services.get<Machine>().hardware().nvram()),
        recovered_(recovered) {}

  // It is ignored unless there is one thread, and the heap is untouched.
  void begin(const Thread& thread) {
    if (!process_.everThreaded() && !recovered_ && !thread.inSection() &&
        space_.touchedHeapPages().empty()) {
      clock_.setTimed(false);
    }
  }
  // No design has touched the heap yet, so each page is still in the frame of its own number.
  void end(Thread& thread) {
    if (clock_.timed() || !clock_.everTimed()) return;
    if (thread.inSection()) {
      throw GuestError(
          "untimed set-up ends inside a section (under --skip, raise sim.skip_warmup)");
    }
    for (const Page page : space_.touchedHeapPages()) {
      std::copy_n(&heap_.line(lineOf(page, 0)), kPageLines, nvram_.array().page(raw(page)).begin());
    }
    clock_.setTimed(true);
    thread.core().restartAt(thread.now());
    if (formatted_) formatted_();
  }
  // Is called once the heap is in NVRAM.
  void onFormatted(Done formatted) { formatted_ = std::move(formatted); }

 private:
  GuestClock& clock_;
  const Process& process_;
  const AddressSpace& space_;
  const HeapView& heap_;
  Nvram& nvram_;
  const bool recovered_;
  Done formatted_;
};

}  // namespace sspsim::engine
