#pragma once

#include "persist/redo/redo.h"

namespace sspsim {

// The SSP paper's REDO-LOG. The controller keeps no copies: once the commit record is durable, the
// core writes its lines back from the caches. That overlaps only the code outside sections, since
// the core's next section could change a line before it has left.
class CachedRedo : public Redo {
 public:
  explicit CachedRedo(const Context& context)
      : Redo(context), waitingSince_(context.cores, kNever) {}

  Gate beginSection(CoreId core) override;
  bool mayClaim(CoreId core, Line line) override;
  NvAddr fillSource(Line line, NvAddr cachedAs) const override;

 protected:
  void sendHome(CoreId core, uint64_t number, const Entry& entry, NvAddr inLog) override;

 private:
  // A committed line whose bytes are only in the caches and the log.
  struct Leaving {
    CoreId core;
    NvAddr inLog;
    Waiters waiters;
  };

  void leave(CoreId core, uint64_t number, Line line);

  FlatMap<Line, Leaving> leaving_;
  std::vector<Cycle> waitingSince_;  // By core, at BEGIN.
};

}  // namespace sspsim
