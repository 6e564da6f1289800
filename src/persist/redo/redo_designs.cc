// The two redo logs by name, and each with one rule broken at a time.
#include "persist/faults.h"
#include "persist/redo/async_redo.h"
#include "persist/redo/cached_redo.h"

namespace sspsim {
namespace {

enum class Overlap : uint8_t { kOutside, kSections, kGaps };
const Parameter kOverlap{"redo.overlap",
                         {"outside", "sections", "gaps"},
                         "What the design redo lets a commit's write-back overlap: the code before "
                         "the core's next BEGIN (outside), all that follows, as redo-async always "
                         "does (sections), or all before the next atomic store (gaps)."};

std::unique_ptr<Design> makeRedo(const Context& context) {
  const auto overlap = static_cast<Overlap>(context.settings[kOverlap]);
  if (overlap == Overlap::kOutside) return std::make_unique<CachedRedo>(context);
  return std::make_unique<AsyncRedo>(context, overlap == Overlap::kGaps);
}

const std::vector<const Parameter*> kGeometry{&kRedoLogSize, &kRedoCommitRecords};
const DesignInfo kRedo{"redo",
                       "REDO-LOG: hardware redo logging; the next BEGIN waits for the write-back.",
                       {makeRedo, makeRecovery<RedoRecovery>, kGeometry}};
const DesignInfo kRedoAsync{
    "redo-async",
    "A stronger redo log, whose controller writes copies home behind later sections.",
    {makeDesign<AsyncRedo>, makeRecovery<RedoRecovery>, kGeometry}};

struct BeginBeforeHome : CachedRedo {
  using CachedRedo::CachedRedo;
  Gate beginSection(CoreId /*core*/) override { return Gate::pass(); }
};

struct StoreBeforeWriteBack : CachedRedo {
  using CachedRedo::CachedRedo;
  bool mayClaim(CoreId /*core*/, Line /*line*/) override { return true; }
};

struct FillFromHome : CachedRedo {
  using CachedRedo::CachedRedo;
  NvAddr fillSource(Line line, NvAddr cachedAs) const override {
    return Redo::fillSource(line, cachedAs);  // NOLINT(bugprone-parent-virtual-call)
  }
};

constexpr const char* kNoLogWait = "Nothing waits for a log write.";
constexpr const char* kNoHomeWait = "The log is truncated before its lines are home.";

const Fault kFaults[] = {
    {"redo_commit_before_entries", "redo", kNoLogWait, {nullptr, nullptr, skipWaits<Cause::kLog>}},
    {"redo_truncate_before_home", "redo", kNoHomeWait, {nullptr, nullptr, skipWaits<Cause::kData>}},
    {"redo_begin_before_home",
     "redo",
     "BEGIN does not wait for the write-back. Needs the next section to change a line before it "
     "has left the caches.",
     {makeDesign<BeginBeforeHome>}},
    {"redo_store_before_write_back",
     "redo",
     "Another core's section may change a committed line before it has left the caches.",
     {makeDesign<StoreBeforeWriteBack>}},
    {"redo_fill_from_home",
     "redo",
     "A committed line that the caches have lost is read from home, not from the log.",
     {makeDesign<FillFromHome>}},
    {"redo_async_commit_before_entries",
     "redo-async",
     kNoLogWait,
     {nullptr, nullptr, skipWaits<Cause::kLog>}},
    {"redo_async_truncate_before_home",
     "redo-async",
     kNoHomeWait,
     {nullptr, nullptr, skipWaits<Cause::kData>}},
};

}  // namespace
}  // namespace sspsim
