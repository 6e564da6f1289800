#include "persist/redo/cached_redo.h"

namespace sspsim {
namespace {

const Stat kBeginCycles{"redo.begin_cycles", "cycles",
                        "Time that BEGIN waited for the core's last commit to reach home, summed."};

}  // namespace

Gate CachedRedo::beginSection(CoreId core) {
  Cycle& since = waitingSince_[core];
  if (!awaitHome(core)) {
    since = std::min(since, context_.host.now());
    return Gate::wait();
  }
  if (since != kNever) {
    context_.stats[kBeginCycles] += context_.host.now() - since;
    context_.host.annotate(core, "wait at BEGIN", std::exchange(since, kNever));
  }
  return Gate::pass();
}

// The committing core's own stores are held back by its BEGIN.
bool CachedRedo::mayClaim(CoreId core, Line line) {
  Leaving* leaving = leaving_.find(line);
  if (leaving == nullptr || leaving->core == core) return true;
  leaving->waiters.add(core);
  return false;
}

NvAddr CachedRedo::fillSource(Line line, NvAddr cachedAs) const {
  const Leaving* leaving = leaving_.find(line);
  return Redo::fillSource(line, leaving != nullptr ? leaving->inLog : cachedAs);
}

// A line that the caches have lost is read back from its entry first.
void CachedRedo::sendHome(CoreId core, uint64_t number, const Entry& entry, NvAddr inLog) {
  const Line line = entry.line;
  leaving_[line].core = core;
  leaving_[line].inLog = inLog;
  context_.host.readUncached(core, line, inLog, [this, core, number, line] {
    if (context_.nvram.cachesAreDurable()) {
      leave(core, number, line);
    } else {
      context_.host.writeBack(core, line, Copies::kKeep,
                              [this, core, number, line] { leave(core, number, line); });
    }
  });
}

// Logging left the line clean, so the host has not passed its bytes on.
void CachedRedo::leave(CoreId core, uint64_t number, Line line) {
  const LineData data = context_.host.peek(line);
  if (Leaving* leaving = leaving_.find(line)) leaving->waiters.wakeAll(context_.host);
  leaving_.erase(line);
  writeHome(core, line, data, [this, number] { reachedHome(number); });
}

}  // namespace sspsim
