#pragma once

#include <type_traits>

#include "persist/faults.h"
#include "persist/redo/async_redo.h"
#include "persist/redo/cached_redo.h"

namespace sspsim {
namespace redo_faults {

template <typename Base>
struct BeginBeforeHome : Base {
  using Base::Base;
  Gate beginSection(CoreId /*core*/) override { return Gate::pass(); }
};

template <typename Base>
struct StoreBeforeWriteBack : Base {
  using Base::Base;
  bool mayClaim(CoreId /*core*/, Line /*line*/) override { return true; }
};

template <typename Base>
struct FillFromHome : Base {
  using Base::Base;
  NvAddr fillSource(Line line, NvAddr cachedAs) const override {
    return Redo::fillSource(line, cachedAs);  // NOLINT(bugprone-parent-virtual-call)
  }
};

// The redo logs, with one rule broken at a time.
template <typename Base>
std::vector<DesignWithFaults::Mistake> of() {
  const std::string prefix = std::is_base_of_v<AsyncRedo, Base> ? "redo_async_" : "redo_";
  std::vector<DesignWithFaults::Mistake> mistakes{
      {prefix + "commit_before_entries",
       "Nothing waits for a log write.",
       {nullptr, nullptr, skipWaits<Cause::kLog>}},
      {prefix + "truncate_before_home",
       "The log is truncated before its lines are home.",
       {nullptr, nullptr, skipWaits<Cause::kData>}}};
  if constexpr (std::is_base_of_v<CachedRedo, Base>) {
    mistakes.insert(
        mistakes.end(),
        {{"redo_begin_before_home",
          "BEGIN does not wait for the write-back. Needs the next section to change a line before "
          "it has left the caches.",
          {makeDesign<BeginBeforeHome<Base>>}},
         {"redo_store_before_write_back",
          "Another core's section may change a committed line before it has left the caches.",
          {makeDesign<StoreBeforeWriteBack<Base>>}},
         {"redo_fill_from_home",
          "A committed line that the caches have lost is read from home, not from the log.",
          {makeDesign<FillFromHome<Base>>}}});
  }
  return mistakes;
}

}  // namespace redo_faults

// Defined as a constant, it registers a subclass of CachedRedo, which is `redo`, or of AsyncRedo,
// with the redo log's recovery and planted faults.
template <typename Derived, typename ItsRecovery = RedoRecovery>
struct RedoVariant : DesignWithFaults {
  RedoVariant(const std::string& name, std::string meaning, const Geometry& geometry = {},
              DesignInfo::Create create = makeDesign<Derived>)
      : DesignWithFaults(name, std::move(meaning),
                         {create, makeRecovery<ItsRecovery>, {&kRedoLogSize, &kRedoCommitRecords}},
                         geometry, redo_faults::of<Derived>()) {}
};

}  // namespace sspsim
