#include "gem5/stats_export.h"

#include <cstdio>

#include "persist/image.h"
#include "sim/cur_tick.hh"

extern "C" const char sspsim_sources[];

namespace gem5 {
extern const char* gem5Version;
}  // namespace gem5

namespace sspsim::gem5_host {
namespace {

// Two digits for each part: 25.1.0.1 is 25010001. A version of another form is 0.
double versionNumber() {
  unsigned year = 0, major = 0, minor = 0, fix = 0;
  std::sscanf(gem5::gem5Version, "%u.%u.%u.%u", &year, &major, &minor, &fix);
  return ((year * 100 + major) * 100 + minor) * 100 + fix;
}

}  // namespace

std::string sourcesDigest() {
  const std::string stamp = sspsim_sources;
  return stamp.substr(stamp.find(':') + 1);
}

StatsExport::StatsExport(gem5::statistics::Group& owner, Regions& regions)
    : owner_(owner), regions_(regions) {
  add("gem5_version",
      std::string("gem5 ") + gem5::gem5Version + ", with sspsim's sources " + sourcesDigest())
      .functor([] { return versionNumber(); });
  add("dump.cause", "1 at ROI_END, 2 at the end of a run outside any region, else 0.")
      .functor([this] { return static_cast<double>(cause_); });
  add("dump.resets", "Resets that the guest or the script has asked for.").scalar(resets_);
  add("dump.late_resets", "Resets that came after a ROI_BEGIN.").scalar(lateResets_);
  for (const auto& [name, stat] : Stat::all()) add(name, stat->meaning).scalar(dumped_[name]);
  values_
      .emplace_back(&owner_, "host_seconds", gem5::statistics::units::Second::get(),
                    "Real time spent simulating.")
      .functor([this] { return regions_.hostSeconds(); })
      .precision(6);
}

gem5::statistics::Value& StatsExport::add(const std::string& name, const std::string& meaning) {
  return values_.emplace_back(&owner_, name.c_str(), gem5::statistics::units::Count::get(),
                              meaning.c_str());
}

void StatsExport::recovered(uint64_t writes, Cycle cycles) {
  recoveryWrites_ = writes;
  recoveryCycles_ = cycles;
}

void StatsExport::resetGem5s() {
  resettingGem5s_ = true;
  gem5::statistics::reset();
  resettingGem5s_ = false;
}

void StatsExport::dump(Dump cause) {
  cause_ = cause;
  gem5::statistics::dump();
  cause_ = Dump::kAskedFor;
}

// gem5 resets once by itself, as it starts.
void StatsExport::beingReset() {
  if (resettingGem5s_ || gem5::curTick() == 0) return;
  ++resets_;
  lateResets_ += regions_.isOpen() || regions_.isClosed() ? 1 : 0;
  regions_.reset();
}

void StatsExport::beingDumped() {
  for (const auto& [name, value] : regions_.byName()) dumped_[name] = value;
  dumped_[kRecoveryWrites.name] = recoveryWrites_;
  dumped_[kRecoveryCycles.name] = recoveryCycles_;
}

}  // namespace sspsim::gem5_host
