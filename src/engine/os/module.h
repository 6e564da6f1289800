// The seam for designs whose work is the kernel's. A module registers itself by defining a
// ModuleInfo as a constant, and the OS names none of them. Besides the hooks below, it can
//  - own addresses, and take their page faults: AddressSpace::mapPaged;
//  - protect its DAX files from the guest's own calls: FileGuards::add;
//  - run threads of its own: Process::spawnInKernel.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <typeindex>
#include <vector>

#include "engine/os/syscalls/table.h"
#include "persist/line_store.h"

namespace sspsim::engine {

struct RecoveryCost {
  Cycle cycles = 0;
  uint64_t writes = 0;
};

class KernelModule {
 public:
  virtual ~KernelModule() = default;

  // The guest is about to exit with status 0. It may suspend the thread.
  virtual void exiting(Thread& /*thread*/) {}
  // The power has failed. It may change what the cut left in NVRAM, before that is saved.
  virtual void powerCut(LineStore& /*nvram*/) const {}
  // A measured region begins, and the stats have been reset.
  virtual void regionOpened() {}
  // At the end of the run, for stats that do not depend on the measured region.
  virtual void report(Stats& /*stats*/) const {}
  // What it has spent in this run on recovering from an earlier crash.
  virtual RecoveryCost recoveryCost() const { return {}; }
};

struct ModuleInfo {
  struct Parts {
    // The module's class. Once made it is a service, so that handlers can name it.
    std::type_index type;
    std::unique_ptr<KernelModule> (*create)(Services&);
    void (*addSyscalls)(SyscallTable&) = nullptr;
    // If set, the module is loaded only for a design that names it, and this is the error that its
    // calls give under any other. Modules of one class share their calls, and only one is loaded.
    const char* whenAbsent = nullptr;
    // Throws BadInput for settings that it cannot work with.
    void (*validate)(const Settings&) = nullptr;
  };

  ModuleInfo(std::string name, Parts parts);
  static const std::map<std::string, const ModuleInfo*>& all();
  // Throws BadInput if there is none.
  static const ModuleInfo& named(const std::string& name);

  std::string name;
  Parts parts;
};

// A ModuleInfo's `create`. The constructor takes the services, and then these arguments.
template <typename Module, auto... kArguments>
std::unique_ptr<KernelModule> makeModule(Services& services) {
  auto module = std::make_unique<Module>(services, kArguments...);
  services.add(*module);
  return module;
}

// The modules of one run. Each hook is passed on to all of them.
class Modules : public KernelModule {
 public:
  // Loads those that are always there, and `optional` unless it is null.
  void load(Services& services, const ModuleInfo* optional);
  // Of every module, loaded or not.
  static void addSyscalls(SyscallTable& table);

  void exiting(Thread& thread) override;
  void powerCut(LineStore& nvram) const override;
  void regionOpened() override;
  void report(Stats& stats) const override;
  RecoveryCost recoveryCost() const override;

 private:
  std::vector<std::unique_ptr<KernelModule>> loaded_;
};

}  // namespace sspsim::engine
