// The kinds of NVRAM that nvram.device chooses among. Each lies in devices/ and registers itself.
#pragma once

#include <memory>

#include "engine/base/calendar.h"
#include "engine/base/event_queue.h"
#include "engine/base/registry.h"
#include "engine/memory/memory.h"

namespace sspsim::engine {

// `listener` may be null. Throws BadInput for settings that the device cannot work with.
using MakeNvramDevice = std::unique_ptr<Memory> (*)(const Settings&, EventQueue&, Bus&, Stats&,
                                                    WriteListener* listener);
using NvramDevices = Registry<MakeNvramDevice>;

inline NvramDevices& nvramDevices() {
  static NvramDevices devices("banked");
  return devices;
}

}  // namespace sspsim::engine
