#pragma once

#include <functional>
#include <vector>

#include "persist/hooks.h"
#include "persist/overflow_log.h"

namespace sspsim {

// How a section carries on once its design can take no more of it. The old bytes of the lines so
// far go to the overflow log, and the design then commits those lines, which the log can still
// undo. From there on each further line is logged, and written in place like a plain store.
class InPlace {
 public:
  // Brings a page into the core's TLB.
  using Pin = std::function<Gate(CoreId, Page)>;

  InPlace(const Context& context, Hooks& hooks, Pin pin);

  // The design has admitted a line, which the section has yet to store to.
  void remember(CoreId core, Line line) {
    cores_[core].remembered.push_back({line, context_.host.inspect(line)});
  }
  void forget(CoreId core) { cores_[core].remembered.clear(); }

  // Takes over from the design, which has `admitted` and gives them up before `done`.
  void takeOver(CoreId core, const std::vector<Line>& admitted, Done done);
  void log(CoreId core, Line line);
  // Whether the section may store to every line that it has logged.
  Gate ready(CoreId core);

  // The lines read as before the section from here on. Ask `restored` until it opens.
  void rollBack(CoreId core);
  Gate restored(CoreId core);
  const LineData* awaitingRestore(Line line) const { return unrestored_.find(line); }
  // Makes the lines durable as they are, and retires the log.
  void settle(CoreId core, Done done);

 private:
  struct Core {
    std::vector<OverflowLog::Entry> remembered;
    size_t storable = 0, restored = 0;  // Of the log's entries.
    bool logging = false;
    Join join;
  };

  const Context& context_;
  Hooks& hooks_;
  const Pin pin_;
  OverflowLog log_;
  std::vector<Core> cores_;
  FlatMap<Line, LineData> unrestored_;
};

}  // namespace sspsim
