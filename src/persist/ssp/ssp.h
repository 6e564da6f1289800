#pragma once

#include "persist/ssp/checkpointer.h"
#include "persist/ssp/consolidator.h"
#include "persist/ssp/flip_current_bit.h"
#include "persist/ssp/shootdown.h"
#include "persist/ssp/superpages.h"
#include "persist/ssp/write_set_buffer.h"

namespace sspsim::ssp {

// Shadow Sub-Paging. A page in use has two frames, and a section writes each line to the one that
// does not hold its committed bytes. Committing flips bits in the journal; nothing is written
// twice.
class Ssp : public Design {
 public:
  explicit Ssp(const Context& context) : Ssp(context, std::make_unique<Format>(context.settings)) {}
  Ssp(const Context& context, std::unique_ptr<const Format> format);
  Ssp(const Context& context, std::unique_ptr<const Format> format, unsigned unitLines);

  Gate enterTlb(CoreId core, Page page, TlbEntry& entry) override;
  void leaveTlb(CoreId core, Page page) override;
  bool inSuperpage(Page page) const override { return superpages_.contains(page); }
  NvAddr locate(Line line) const override;
  std::vector<Page> splitPages() const override;
  unsigned unitLines() const override { return unitLines_; }
  Admission firstStore(CoreId core, Line line) override;
  void commit(CoreId core, const std::vector<Line>& lines, Done done) override;
  void abort(CoreId core, const std::vector<Line>& lines, Done done) override;
  void evicted(Line line, NvAddr cachedAs, const LineData& data) override;
  uint64_t l3BytesReserved() const override { return cache_.sliceBytes(); }
  void audit() const override { cache_.auditFrames(); }

 protected:
  // Not the current bitmap, which holds other cores' uncommitted flips too.
  virtual uint64_t recordedBitmap(const Slot& slot) const { return slot.committed; }
  virtual void unpin(Slot& slot, CoreId core) const { slot.writers &= ~(uint64_t{1} << core); }
  Consolidator& consolidator() { return consolidator_; }

 private:
  struct Core {
    explicit Core(size_t entries) : writeSet(entries) {}

    WriteSetBuffer writeSet;
    std::vector<Record> group;
    Join join;  // Flips from the first store on; flushes and SSP cache accesses from END on.
    Done done;
    bool loading = false, loaded = false;  // The slot of a TLB fill, from DRAM.
  };

  Gate awaitSlot(CoreId core);
  void appendGroup(CoreId core);
  void finish(CoreId core);

  const std::unique_ptr<const Format> format_;
  const unsigned unitLines_;
  SspCache cache_;
  Journal journal_;
  Checkpointer checkpointer_;
  Consolidator consolidator_;
  FlipCurrentBit flips_;
  Shootdown shootdown_;
  Superpages superpages_;
  std::vector<Core> cores_;
};

class SspRecovery : public Recovery {
 public:
  explicit SspRecovery(const Settings& settings) : format_(std::make_unique<Format>(settings)) {}
  explicit SspRecovery(std::unique_ptr<const Format> format) : format_(std::move(format)) {}

  ShadowFrames run(RecoveryIo& io) const override;

 protected:
  virtual void replayPageTable(RecoveryIo& io, const Replay& replay) const;
  virtual void scrub(RecoveryIo& io, Position from, Position to) const;

 private:
  const std::unique_ptr<const Format> format_;
};

}  // namespace sspsim::ssp
