// What a failure-atomicity mechanism implements. Hardware has already dealt with the doorbell,
// line ownership and the fall-back path by the time a design hears of anything.
#pragma once

#include <ssp_abi.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "persist/errors.h"
#include "persist/host.h"
#include "persist/layout.h"
#include "persist/nvram.h"
#include "persist/parameters.h"
#include "persist/recovery.h"
#include "persist/tlb.h"

namespace sspsim {

inline std::string guestAddress(Line line) { return hex(SSP_HEAP_BASE + raw(line) * kLineBytes); }
inline std::string guestAddress(Page page) { return guestAddress(lineOf(page, 0)); }

// The answer to a core's request: go on after `delay`, or ask again after the next Host::wake.
struct Gate {
  static constexpr Gate pass(Cycle delay = 0) { return {true, delay}; }
  static constexpr Gate wait() { return {false, 0}; }

  bool open;
  Cycle delay;
};

// A delay that a design has worked out. Throws RunFailed if a subtraction took it below zero.
Cycle requireDelay(const char* hook, Cycle delay);

enum class Admission : uint8_t { kAdmitted, kWait, kOverflow };

// The parts of the machine that a design works with.
struct Context {
  Frame homeOf(Page page) const {
    return Layout::decodeEntry(page, nvram.readWord(layout.entryOf(page)));
  }
  // Writes the line back and waits until it is durable.
  void flush(CoreId core, Line line, Copies copies, Done durable) const;

  Host& host;
  Nvram& nvram;
  Stats& stats;
  std::vector<Tlb>& tlbs;
  // Empty on a machine without 2 MiB pages. An entry's key is that of the first page.
  std::vector<Tlb>& superpageTlbs;
  // By core, how long the page walk took that has led to its enterTlb.
  const std::vector<Cycle>& walkCycles;
  const Settings settings;
  const Layout layout;
  const unsigned cores;
  const bool checking;
};

// Cores that a closed Gate holds back for one reason.
class Waiters {
 public:
  void add(CoreId core) { cores_ |= uint64_t{1} << core; }
  bool any() const { return cores_ != 0; }
  void wakeAll(Host& host) {
    forEachBit(std::exchange(cores_, 0), [&](CoreId core) { host.wake(core); });
  }

 private:
  uint64_t cores_ = 0;
};

// A design starts from whatever NVRAM holds: zeros, or what its own recovery left.
class Design {
 public:
  explicit Design(const Context& context) : context_(context) {}
  virtual ~Design() = default;

  // A heap page enters or leaves a core's TLB.
  virtual Gate enterTlb(CoreId core, Page page, TlbEntry& entry);
  virtual void leaveTlb(CoreId /*core*/, Page /*page*/) {}
  // Whether the page is part of a 2 MiB page now. If so, enterTlb finds `inSuperpage` set. A design
  // that gives a page another frame all the same has 4 KiB pages there from then on.
  virtual bool inSuperpage(Page /*page*/) const { return true; }
  // The address under which the line is cached now.
  virtual NvAddr locate(Line line) const { return NvAddr{raw(line) * kLineBytes}; }

  // The pages whose lines are not all in the frame that the page table gives.
  virtual std::vector<Page> splitPages() const { return {}; }

  // Sections own and write this many aligned lines together; a power of two, within a page.
  virtual unsigned unitLines() const { return 1; }
  // BEGIN, of an outermost section.
  virtual Gate beginSection(CoreId /*core*/) { return Gate::pass(); }
  // Whether a section, even one that has overflowed, may own the line yet. If not, wake it later.
  virtual bool mayClaim(CoreId /*core*/, Line /*line*/) { return true; }
  // A section's first store to a line, or to a unit, which it owns. After kWait it is asked again.
  virtual Admission firstStore(CoreId core, Line line) = 0;
  // A store outside the design's sections, to a line that none of them owns. A section that has
  // overflowed asks once for each of its lines.
  virtual Gate plainStore(CoreId /*core*/, Line /*line*/) { return Gate::pass(); }
  // With `watchesStores`, each store to the heap, in a section or not, just before its bytes
  // change.
  virtual bool watchesStores() const { return false; }
  virtual void storing(CoreId /*core*/, Line /*line*/, unsigned /*offset*/, unsigned /*size*/) {}
  // `lines` are those admitted, and never none. The section keeps them until `done`. At an overflow
  // they are committed early, under a log that can still undo them.
  virtual void commit(CoreId core, const std::vector<Line>& lines, Done done) = 0;
  // The lines must read as before the section by the time this returns.
  virtual void abort(CoreId core, const std::vector<Line>& lines, Done done) = 0;

  // Where a fill that missed the last cache reads.
  virtual NvAddr fillSource(Line /*line*/, NvAddr cachedAs) const { return cachedAs; }
  // Cycles that such a fill spends in the controller before it reads.
  virtual Cycle chargeFill(Line /*line*/) { return 0; }
  // An evicted line that the design is holding back from NVRAM, if this is one.
  virtual const LineData* heldBack(Line /*line*/) const { return nullptr; }
  // A dirty line leaves the caches.
  virtual void evicted(Line line, NvAddr cachedAs, const LineData& data);
  // Whether eADR's drain writes this dirty line to the address it is cached under.
  virtual bool drainsInPlace(Line /*line*/) const { return true; }

  virtual uint64_t l3BytesReserved() const { return 0; }
  // Checking mode: throws CheckFailed if the design's own tables break an invariant.
  virtual void audit() const {}

 protected:
  const Context& context_;
};

// A design registers itself by defining one of these as a constant.
struct DesignInfo {
  using Create = std::unique_ptr<Design> (*)(const Context&);
  // Throws BadInput for settings that the design cannot work with.
  using CreateRecovery = std::unique_ptr<Recovery> (*)(const Settings&);

  struct Parts {
    Create create;
    CreateRecovery createRecovery;
    // The parameters that decide where the design keeps things: a crashed image needs the same.
    std::vector<const Parameter*> geometry;
    // Without it sections own no lines.
    bool atomic = true;
  };

  DesignInfo(std::string name, std::string meaning, Parts parts);
  static const std::map<std::string, const DesignInfo*>& all();
  static const DesignInfo& named(const std::string& name);

  std::string name, meaning;
  Parts parts;
};

template <typename Concrete>
std::unique_ptr<Design> makeDesign(const Context& context) {
  return std::make_unique<Concrete>(context);
}

template <typename Concrete>
std::unique_ptr<Recovery> makeRecovery(const Settings& settings) {
  return std::make_unique<Concrete>(settings);
}

}  // namespace sspsim
