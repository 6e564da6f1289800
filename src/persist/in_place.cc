#include "persist/in_place.h"

#include <utility>

namespace sspsim {

InPlace::InPlace(const Context& context, Hooks& hooks, Pin pin)
    : context_(context),
      hooks_(hooks),
      pin_(std::move(pin)),
      log_(context),
      cores_(context.cores) {}

void InPlace::takeOver(CoreId core, const std::vector<Line>& admitted, Done done) {
  Core& state = cores_[core];
  state.storable = state.restored = 0;
  log_.open(core, std::exchange(state.remembered, {}),
            [this, core, &admitted, done = std::move(done)] {
              if (admitted.empty()) {
                done();
              } else {
                hooks_.commit(core, admitted, done);
              }
            });
}

void InPlace::log(CoreId core, Line line) {
  cores_[core].logging = true;
  log_.append(core, line, context_.host.peek(line), [this, core] {
    cores_[core].logging = false;
    context_.host.wake(core);
  });
}

// The section owns its lines, so one that the design has let it store to stays that way.
Gate InPlace::ready(CoreId core) {
  Core& state = cores_[core];
  if (state.logging) return Gate::wait();
  Cycle delay = 0;
  for (; state.storable < log_.entries(core).size(); ++state.storable) {
    const Gate gate = hooks_.plainStore(core, log_.entries(core)[state.storable].line);
    if (!gate.open) return gate;
    delay += gate.delay;
  }
  return Gate::pass(delay);
}

void InPlace::rollBack(CoreId core) {
  for (const OverflowLog::Entry& entry : log_.entries(core)) {
    if (unrestored_.find(entry.line) != nullptr) continue;
    unrestored_[entry.line] = entry.old;
    context_.host.discard(entry.line, hooks_.design().locate(entry.line));
  }
}

// A design may move a page that no TLB holds, and a store would then be lost.
Gate InPlace::restored(CoreId core) {
  Core& state = cores_[core];
  for (; state.restored < log_.entries(core).size(); ++state.restored) {
    const OverflowLog::Entry& entry = log_.entries(core)[state.restored];
    if (!pin_(core, pageOf(entry.line)).open) return Gate::wait();
    if (unrestored_.find(entry.line) == nullptr) continue;
    context_.host.readNvram(entry.at, state.join.add());
    context_.host.overwrite(core, entry.line, entry.old);
    unrestored_.erase(entry.line);
  }
  return Gate::pass();
}

void InPlace::settle(CoreId core, Done done) {
  Core& state = cores_[core];
  if (context_.nvram.cachesAreDurable()) {
    context_.host.sendToController(core, state.join.add());
  } else {
    for (const OverflowLog::Entry& entry : log_.entries(core)) {
      context_.flush(core, entry.line, Copies::kKeep, state.join.add());
    }
  }
  state.join.then([this, core, done = std::move(done)] { log_.retire(core, done); });
}

}  // namespace sspsim
