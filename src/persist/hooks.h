#pragma once

#include <string>
#include <vector>

#include "persist/design.h"

namespace sspsim {

// Every call that tells a design of an event passes through here. It traces them, and knows which
// of them each core is waiting on.
class Hooks {
 public:
  Hooks(const Context& context, Design& design)
      : context_(context), design_(design), cores_(context.cores) {}

  // For the questions that change nothing.
  const Design& design() const { return design_; }

  Gate enterTlb(CoreId core, Page page, TlbEntry& entry);
  void leaveTlb(CoreId core, Page page);
  Gate beginSection(CoreId core);
  bool mayClaim(CoreId core, Line line);
  Admission firstStore(CoreId core, Line line);
  Gate plainStore(CoreId core, Line line);
  void storing(CoreId core, Line line, unsigned offset, unsigned size);
  void commit(CoreId core, const std::vector<Line>& lines, Done done);
  void abort(CoreId core, const std::vector<Line>& lines, Done done);
  Cycle chargeFill(Line line);
  void evicted(Line line, NvAddr cachedAs, const LineData& data);

  // The hook that the design has yet to answer for this core; empty if there is none.
  std::string describeWait(CoreId core) const;

 private:
  struct Call {
    const char* hook = nullptr;
    Line line = kNoLine;
    Cycle since = 0;
  };
  struct Core {
    Call refused, ending;
    Done done;  // Of `ending`.
  };

  Gate answered(CoreId core, const char* hook, Line line, Gate gate);
  void noteRefusal(CoreId core, const char* hook, Line line, bool refused);
  Done awaitEnd(CoreId core, const char* hook, const std::vector<Line>& lines, Done done);
  void ended(CoreId core);

  const Context& context_;
  Design& design_;
  std::vector<Core> cores_;
};

}  // namespace sspsim
