// SSP, or a design that derives from it, with one rule broken at a time.
#pragma once

#include "persist/faults.h"
#include "persist/ssp/ssp.h"

namespace sspsim::ssp::faults {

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

template <typename Base>
struct RecordHoldsCurrent : Base {
  using Base::Base;
  uint64_t recordedBitmap(const Slot& slot) const override { return slot.newest(); }
};

template <typename Base>
struct RefcountCleared : Base {
  using Base::Base;
  void unpin(Slot& slot, CoreId /*core*/) const override { slot.writers = 0; }
};

template <typename Base>
struct ReuseBeforeDurable : Base {
  ReuseBeforeDurable(const Context& context, std::unique_ptr<const Format> format)
      : Base(context, std::move(format)) {
    this->consolidator().skipWaitForRelease();
  }
};

template <typename Base>
struct CopyLeavesCached : Base {
  CopyLeavesCached(const Context& context, std::unique_ptr<const Format> format)
      : Base(context, std::move(format)) {
    this->consolidator().skipRetags();
  }
};

template <typename Base>
class RetagDirty : public Base {
 public:
  using Base::Base;

  Admission firstStore(CoreId core, Line line) override {
    retagging_ = line;
    const Admission admission = Base::firstStore(core, line);
    retagging_ = kNoLine;
    return admission;
  }
  void evicted(Line line, NvAddr cachedAs, const LineData& data) override {
    if (line != retagging_) Base::evicted(line, cachedAs, data);
  }

 private:
  Line retagging_ = kNoLine;
};

inline void ignoreOwnership(Hardware& hardware) { hardware.ignoreOwnership(); }

template <typename Base>
std::vector<DesignWithFaults::Mistake> of() {
  return {
      {"journal_before_data",
       "Records are appended before the data is durable.",
       {nullptr, nullptr, skipWaits<Cause::kData>}},
      {"ack_before_durable",
       "A commit is acknowledged before its END record is durable.",
       {nullptr, nullptr, skipWaits<Cause::kJournal>}},
      {"no_end_mark",
       "Recovery replays a group that lacks its END. Needs several pages.",
       {nullptr, recoveryOf<Base, SspRecovery, NoEndMark>}},
      {"one_valid_bit",
       "Recovery checks the lap bit in one word only. Needs nvram.domain=media.",
       {nullptr, recoveryOf<Base, SspRecovery, OneValidBit>}},
      {"no_lap_phase",
       "The lap bit never alternates. Needs the journal to wrap.",
       {designOf<Base, NoLapPhase>, recoveryOf<Base, SspRecovery, NoLapPhase>}},
      {"no_scrub",
       "Recovery leaves an unfinished group's words. Needs a second crash.",
       {nullptr, recoveryOf<Base, NoScrub>}},
      {"record_holds_current",
       "A record holds the current bitmap. Needs two cores on one page.",
       {designOf<RecordHoldsCurrent<Base>>}},
      {"no_line_owner",
       "Sections do not own their lines. Needs two cores on one line.",
       {nullptr, nullptr, ignoreOwnership}},
      {"retag_dirty",
       "A dirty line is retagged with no write-back. Needs a plain store, then an abort on its "
       "line.",
       {designOf<RetagDirty<Base>>}},
      {"retag_l1_only",
       "A retag leaves the old address in the outer caches.",
       {nullptr, nullptr, nullptr, true}},
      {"reuse_before_durable",
       "A shadow is reused before its RELEASE is durable. Needs the next page to write the same "
       "lines.",
       {designOf<ReuseBeforeDurable<Base>>}},
      {"copy_leaves_cached",
       "Consolidation leaves the lines that it copied cached under the losing frame.",
       {designOf<CopyLeavesCached<Base>>}},
      {"pte_not_replayed",
       "Recovery does not redo page-table writes. Needs a section that writes most of a page.",
       {nullptr, recoveryOf<Base, PteNotReplayed>}},
      {"refcount_cleared",
       "Any commit unpins a page. Needs a shared page to leave the TLBs during a section.",
       {designOf<RefcountCleared<Base>>}},
      {"recovery_tail_first",
       "Recovery moves the tail before its other writes are durable.",
       {nullptr, recoveryOf<Base, RecoveryTailFirst>}},
      {"checkpoint_tail_first",
       "The tail moves before the slots are durable. Needs a checkpoint.",
       {nullptr, nullptr, skipWaits<Cause::kCheckpoint>}},
      {"overflow_store_before_log",
       "Nothing waits for a write to the overflow log. Needs a section that overflows.",
       {nullptr, nullptr, skipWaits<Cause::kLog>}},
  };
}

}  // namespace sspsim::ssp::faults
