// SSP, with one rule broken at a time.
#include "persist/faults.h"
#include "persist/ssp/ssp.h"

namespace sspsim::ssp {
namespace {

struct NoEndMark : Format {
  using Format::Format;
  bool endsGroup(const Record& /*record*/) const override { return true; }
};

struct OneValidBit : Format {
  using Format::Format;
  bool valid(const Record::Words& words, bool lap) const override {
    return Record::lapOf(words[1]) == lap;
  }
};

struct NoLapPhase : Format {
  using Format::Format;
  bool lapAt(Position /*position*/) const override { return true; }
};

template <typename Broken>
std::unique_ptr<Design> designWith(const Context& context) {
  return std::make_unique<Ssp>(context, std::make_unique<Broken>(context.settings));
}

template <typename Broken>
std::unique_ptr<Recovery> recoveryWith(const Settings& settings) {
  return std::make_unique<SspRecovery>(std::make_unique<Broken>(settings));
}

struct NoScrub : SspRecovery {
  using SspRecovery::SspRecovery;
  void scrub(RecoveryIo& /*io*/, Position /*from*/, Position /*to*/) const override {}
};

struct PteNotReplayed : SspRecovery {
  using SspRecovery::SspRecovery;
  void replayPageTable(RecoveryIo& /*io*/, const Replay& /*replay*/) const override {}
};

struct RecoveryTailFirst : SspRecovery {
  struct Unordered : RecoveryIo {
    explicit Unordered(RecoveryIo& io) : io(io) {}
    const LineData& read(NvAddr address) override { return io.read(address); }
    void write(NvAddr address, const LineData& data) override { io.write(address, data); }
    void barrier() override {}
    RecoveryIo& io;
  };

  using SspRecovery::SspRecovery;
  ShadowFrames run(RecoveryIo& io) const override {
    Unordered unordered(io);
    return SspRecovery::run(unordered);
  }
};

struct RecordHoldsCurrent : Ssp {
  using Ssp::Ssp;
  uint64_t recordedBitmap(const Slot& slot) const override { return slot.newest(); }
};

struct RefcountCleared : Ssp {
  using Ssp::Ssp;
  void unpin(Slot& slot, CoreId /*core*/) const override { slot.writers = 0; }
};

struct ReuseBeforeDurable : Ssp {
  explicit ReuseBeforeDurable(const Context& context) : Ssp(context) {
    consolidator().skipWaitForRelease();
  }
};

struct CopyLeavesCached : Ssp {
  explicit CopyLeavesCached(const Context& context) : Ssp(context) { consolidator().skipRetags(); }
};

class RetagDirty : public Ssp {
 public:
  using Ssp::Ssp;

  Admission firstStore(CoreId core, Line line) override {
    retagging_ = line;
    const Admission admission = Ssp::firstStore(core, line);
    retagging_ = kNoLine;
    return admission;
  }
  void evicted(Line line, NvAddr cachedAs, const LineData& data) override {
    if (line != retagging_) Ssp::evicted(line, cachedAs, data);
  }

 private:
  Line retagging_ = kNoLine;
};

void ignoreOwnership(Hardware& hardware) { hardware.ignoreOwnership(); }

const Fault kFaults[] = {
    {"journal_before_data",
     "ssp",
     "Records are appended before the data is durable.",
     {nullptr, nullptr, skipWaits<Cause::kData>}},
    {"ack_before_durable",
     "ssp",
     "A commit is acknowledged before its END record is durable.",
     {nullptr, nullptr, skipWaits<Cause::kJournal>}},
    {"no_end_mark",
     "ssp",
     "Recovery replays a group that lacks its END. Needs several pages.",
     {nullptr, recoveryWith<NoEndMark>}},
    {"one_valid_bit",
     "ssp",
     "Recovery checks the lap bit in one word only. Needs nvram.domain=media.",
     {nullptr, recoveryWith<OneValidBit>}},
    {"no_lap_phase",
     "ssp",
     "The lap bit never alternates. Needs the journal to wrap.",
     {designWith<NoLapPhase>, recoveryWith<NoLapPhase>}},
    {"no_scrub",
     "ssp",
     "Recovery leaves an unfinished group's words. Needs a second crash.",
     {nullptr, makeRecovery<NoScrub>}},
    {"record_holds_current",
     "ssp",
     "A record holds the current bitmap. Needs two cores on one page.",
     {makeDesign<RecordHoldsCurrent>}},
    {"no_line_owner",
     "ssp",
     "Sections do not own their lines. Needs two cores on one line.",
     {nullptr, nullptr, ignoreOwnership}},
    {"retag_dirty",
     "ssp",
     "A dirty line is retagged with no write-back. Needs a plain store, then an abort on its line.",
     {makeDesign<RetagDirty>}},
    {"retag_l1_only",
     "ssp",
     "A retag leaves the old address in the outer caches.",
     {nullptr, nullptr, nullptr, true}},
    {"reuse_before_durable",
     "ssp",
     "A shadow is reused before its RELEASE is durable. Needs the next page to write the same "
     "lines.",
     {makeDesign<ReuseBeforeDurable>}},
    {"copy_leaves_cached",
     "ssp",
     "Consolidation leaves the lines that it copied cached under the losing frame.",
     {makeDesign<CopyLeavesCached>}},
    {"pte_not_replayed",
     "ssp",
     "Recovery does not redo page-table writes. Needs a section that writes most of a page.",
     {nullptr, makeRecovery<PteNotReplayed>}},
    {"refcount_cleared",
     "ssp",
     "Any commit unpins a page. Needs a shared page to leave the TLBs during a section.",
     {makeDesign<RefcountCleared>}},
    {"recovery_tail_first",
     "ssp",
     "Recovery moves the tail before its other writes are durable.",
     {nullptr, makeRecovery<RecoveryTailFirst>}},
    {"checkpoint_tail_first",
     "ssp",
     "The tail moves before the slots are durable. Needs a checkpoint.",
     {nullptr, nullptr, skipWaits<Cause::kCheckpoint>}},
};

}  // namespace
}  // namespace sspsim::ssp
