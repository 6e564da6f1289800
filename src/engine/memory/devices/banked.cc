// NVRAM that is organised as DRAM is, in banks with row buffers, behind the same controller.
#include "engine/memory/controller.h"
#include "engine/memory/nvram_devices.h"

namespace sspsim::engine {
namespace {

std::unique_ptr<Memory> make(const Settings& settings, EventQueue& events, Bus& bus, Stats& stats,
                             WriteListener* listener) {
  return std::make_unique<Controller>(kNvram, settings, events, bus, stats, listener);
}

const NvramDevices::Entry kBanked{nvramDevices(), "banked", make};

}  // namespace
}  // namespace sspsim::engine
