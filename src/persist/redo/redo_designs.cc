// The two redo logs by name.
#include "persist/redo/variant.h"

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

const RedoVariant<CachedRedo> kRedo{
    "redo",
    "REDO-LOG: hardware redo logging; the next BEGIN waits for the write-back.",
    {},
    makeRedo};
const RedoVariant<AsyncRedo> kRedoAsync{
    "redo-async",
    "A stronger redo log, whose controller writes copies home behind later sections."};

}  // namespace
}  // namespace sspsim
