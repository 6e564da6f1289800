#pragma once

#include "engine/sim/setup_tap.h"

namespace sspsim::engine {

// Takes a thread from SETUP_BEGIN to the end of a saved set-up. The kernel gets the same calls as
// it did then, so its state and the guest's output are as if the guest had run.
class SetupPlayer : public SetupTap {
 public:
  SetupPlayer(Services& services, Thread& thread, const PageFile& file);

  // Throws SetupDiffers.
  void play();

  void enter(Call /*call*/, uint64_t /*address*/, unsigned /*needed*/) override { inCall_ = true; }
  void leave(uint64_t answer, bool /*changed*/) override { expect(takeDigest(answer)); }
  void reading(GuestAddr start, uint64_t bytes) override;
  void signalled() override { expect(kEnd - 1); }

 private:
  uint64_t next() { return log_[position_++]; }
  void get(void* to, size_t size);
  void expect(uint64_t word);
  void catchUp() { clock_.addInstructions(next() - clock_.instructions()); }
  void playCall(uint64_t heading);
  void playEnd();
  void note(uint64_t note, uint64_t value);

  const PageFile& file_;
  LazyArray<uint64_t> log_{kMostLogBytes / kWordBytes};
  size_t position_ = 0;
};

}  // namespace sspsim::engine
