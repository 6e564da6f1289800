#include "persist/image.h"

#include <filesystem>

#include "persist/image_file.h"
#include "persist/power_cut.h"

namespace sspsim {

const Stat kRecoveryCycles{"recovery.cycles", "cycles",
                           "Time that the recovery of a crashed image took, before the run."};
const Stat kRecoveryWrites{"recovery.writes", "lines",
                           "NVRAM writes by the recovery of a crashed image, before the run."};

namespace {

std::string programOf(const ImageTarget& target) {
  return std::filesystem::path(target.binary).filename();
}

std::map<std::string, uint64_t> geometryOf(const DesignInfo& design, const Settings& settings) {
  std::map<std::string, uint64_t> geometry{{kNvramSize.name, settings[kNvramSize]},
                                           {kCores.name, settings[kCores]}};
  for (const Parameter* parameter : design.parts.geometry) {
    geometry[parameter->name] = settings[*parameter];
  }
  // A plug-in may not have listed all that its recovery depends on.
  const Settings watched = settings.unread();
  design.parts.createRecovery(watched);
  for (const std::string& name : watched.read()) {
    geometry[name] = settings[*Parameter::all().at(name)];
  }
  return geometry;
}

void requireSameMachine(const std::string& path, const ImageFile& image, const DesignInfo& design,
                        const Settings& settings) {
  if (image.design != design.name) {
    throw BadInput(path + " crashed under the design " + image.design + ", so " + design.name +
                   " cannot recover it: run it once with --design " + image.design);
  }
  // A parameter that is newer than the image had its default.
  std::map<std::string, uint64_t> geometry = image.geometry;
  for (const Parameter* parameter : design.parts.geometry) {
    geometry.emplace(parameter->name, parameter->initial);
  }
  std::string flags;
  for (const auto& [name, value] : geometry) {
    const auto parameter = Parameter::all().find(name);
    if (parameter == Parameter::all().end()) {
      throw BadInput(path + " depends on " + name + ", which this version does not know");
    }
    if (settings[*parameter->second] == value) continue;
    flags += " --set " + name + "=" + std::to_string(value) +
             (parameter->second->kind == Kind::kBytes ? "B" : "");
  }
  if (!flags.empty()) {
    throw BadInput(path + " crashed on a machine of another geometry: run it once with" + flags);
  }
}

}  // namespace

Boot bootImage(const std::string& path, const DesignInfo& design, const Settings& settings,
               uint64_t crashAt) {
  std::error_code ignored;
  if (std::filesystem::status(path, ignored).type() == std::filesystem::file_type::not_found) {
    return {};
  }
  LineStore bytes;
  const ImageFile image = ImageFile::read(path, bytes);
  if (!image.design.empty()) {
    requireSameMachine(path, image, design, settings);
    return bootCrashed(std::move(bytes), design.parts, settings, crashAt);
  }
  const uint64_t heapPages = Layout(settings).heapPages;
  bytes.forEachPage([&](uint64_t number, const LineStore::PageData& /*data*/) {
    if (number >= heapPages) throw BadInput(path + " holds a larger heap: raise nvram.size");
  });
  Boot boot;
  boot.nvram = std::move(bytes);
  boot.clean = image.pages;
  return boot;
}

Boot bootCrashed(LineStore nvram, const DesignInfo::Parts& design, const Settings& settings,
                 uint64_t crashAt) {
  Overlay state(nvram);
  state.keepsSteps = true;
  recoverHeap(*design.createRecovery(settings), Layout(settings), state);

  Boot boot;
  boot.recovered = true;
  boot.recoverySteps = state.steps;
  boot.recoveryWrites = state.writes.size();
  boot.cutShort = crashAt != 0 && crashAt <= state.writes.size();
  if (boot.cutShort) {
    Overlay cut(nvram);
    Random random(mix(settings[kSeed]) ^ crashAt);
    cutRecovery(state.writes, state.barriers, crashAt, static_cast<Domain>(settings[kDomain]),
                random, cut);
    cut.applyTo(nvram);
    boot.recoveryWrites = crashAt;
    boot.recoverySteps.clear();
  } else {
    state.applyTo(nvram);
  }
  boot.nvram = std::move(nvram);
  return boot;
}

void saveCleanImage(const ImageTarget& target, const LineStore& heap) {
  ImageFile{programOf(target), "", {}}.write(target.path, heap);
}

void saveCrashedImage(const ImageTarget& target, const LineStore& nvram, const DesignInfo& design,
                      const Settings& settings) {
  ImageFile{programOf(target), design.name, geometryOf(design, settings)}.write(target.path, nvram);
}

}  // namespace sspsim
