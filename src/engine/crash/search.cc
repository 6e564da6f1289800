#include "engine/crash/search.h"

#include "engine/crash/hardware/search.h"
#include "engine/crash/restart/program.h"
#include "engine/crash/software/search.h"
#include "engine/machine/plain_memory.h"

namespace sspsim::engine {

Findings searchCrashes(const SearchRequest& request) {
  if (InstructionWindow::isSet(request.settings)) {
    throw BadInput("crash searches the whole of a run, so drop --skip and --measure");
  }
  const SearchOptions& options = request.options;
  const bool asksDesign = options.only.empty() || !options.onlyProgram;
  const bool asksProgram = options.checker && (options.only.empty() || options.onlyProgram);
  Findings findings;
  std::shared_ptr<const Recorded> recorded;
  if (isPlainMemory(request.design.parts)) {
    recorded = searchSoftware(request, asksDesign, findings);
  } else if (asksDesign) {
    findings.design = searchHardware(request);
    findings.stats = findings.design->stats;
  }
  if (!asksProgram) return findings;

  if (recorded == nullptr && (!asksDesign || !findings.stats.empty())) {
    SearchReport report;
    recorded = Recording(request).run(report);
    findings.stats = report.stats;
  }
  if (findings.stats.empty()) {
    findings.unchecked = "checking mode stopped the run";
    return findings;
  }
  checkProgram(request, recorded, findings);
  if (options.only.empty()) findings.advice = adviseOn(request, *recorded);
  return findings;
}

}  // namespace sspsim::engine
