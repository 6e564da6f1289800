#pragma once

#include "persist/faults.h"
#include "persist/undo/undo.h"

namespace sspsim {

// Defined as a constant, it registers a subclass of Undo with undo's recovery and planted faults.
template <typename Derived, typename ItsRecovery = SeparateRecovery>
struct UndoVariant : DesignWithFaults {
  UndoVariant(const std::string& name, std::string meaning, const Geometry& geometry = {})
      : DesignWithFaults(name, std::move(meaning),
                         {makeDesign<Derived>, makeRecovery<ItsRecovery>, {&kUndoLogSize}},
                         geometry,
                         {{"undo_store_before_log",
                           "Nothing waits for a log write.",
                           {nullptr, nullptr, skipWaits<Cause::kLog>}},
                          {"undo_retire_before_data",
                           "The log is retired before the data is durable.",
                           {nullptr, nullptr, skipWaits<Cause::kData>}}}) {}
};

}  // namespace sspsim
