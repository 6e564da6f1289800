#pragma once

#include <vector>

#include "engine/sim/setup_store.h"
#include "engine/sim/setup_tap.h"

namespace sspsim::engine {

// Logs a set-up as it runs, and saves it. It gives up if a signal or a timer takes part, since when
// those come is not logged, or if the log grows too long.
class SetupRecorder : public SetupTap {
 public:
  SetupRecorder(Services& services, Thread& thread, SetupStore& store);

  // The thread's instruction ends the set-up. A run that plays it back will start with that one.
  void finish();

  void enter(Call call, uint64_t address, unsigned needed) override;
  void leave(uint64_t answer, bool changed) override;
  void reading(GuestAddr start, uint64_t bytes) override;
  void noted(uint64_t note, uint64_t value) override;
  void signalled() override { stop(SetupStore::Ending::kUnshareable); }

 private:
  struct Note {
    uint64_t order, largest, latest;
  };

  void put(const void* bytes, size_t size);
  void putEnd();
  bool save();
  void stop(SetupStore::Ending ending);

  SetupStore& store_;
  const uint64_t firstInstruction_;
  std::vector<uint64_t> log_;
  size_t callStart_ = 0;
  FlatMap<uint64_t, Note> notes_;
  uint64_t notesMade_ = 0;
};

}  // namespace sspsim::engine
