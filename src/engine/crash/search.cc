#include "engine/crash/search.h"

#include "engine/crash/hardware/search.h"
#include "engine/crash/software/search.h"
#include "engine/machine/plain_memory.h"

namespace sspsim::engine {

SearchReport searchCrashes(const Guest& guest, const DesignInfo& design, const Settings& settings,
                           const SearchOptions& options, const SearchProgress& progress) {
  if (InstructionWindow::isSet(settings)) {
    throw BadInput("crash searches the whole of a run, so drop --skip and --measure");
  }
  const auto search = isPlainMemory(design.parts) ? searchByRestarting : searchByReplaying;
  return search(guest, design, settings, options, progress);
}

}  // namespace sspsim::engine
