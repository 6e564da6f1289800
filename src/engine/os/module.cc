#include "engine/os/module.h"

#include <set>

#include "persist/registry.h"

namespace sspsim::engine {
namespace {

std::map<std::string, const ModuleInfo*>& registry() {
  static std::map<std::string, const ModuleInfo*> modules;
  return modules;
}

}  // namespace

ModuleInfo::ModuleInfo(std::string name, Parts parts) : name(std::move(name)), parts(parts) {
  declare(registry(), *this);
}

const std::map<std::string, const ModuleInfo*>& ModuleInfo::all() { return registry(); }

const ModuleInfo& ModuleInfo::named(const std::string& name) {
  const auto found = all().find(name);
  if (found != all().end()) return *found->second;
  std::string names;
  for (const auto& [known, info] : all()) names += (names.empty() ? "" : ", ") + known;
  throw BadInput("there is no kernel module named " + name + "; there are " + names);
}

// A module may ask for another as a service, so each is made when it is first asked for.
void Modules::load(Services& services, const ModuleInfo* optional) {
  std::vector<const ModuleInfo::Parts*> wanted;
  for (const auto& [name, info] : ModuleInfo::all()) {
    const char* error = info->parts.whenAbsent;
    if (error == nullptr || info == optional) {
      wanted.push_back(&info->parts);
    } else {
      services.addLazily(info->parts.type, [error] { throw BadInput(error); });
    }
  }
  for (const ModuleInfo::Parts* parts : wanted) {
    services.addLazily(parts->type,
                       [this, parts, &services] { loaded_.push_back(parts->create(services)); });
  }
  for (const ModuleInfo::Parts* parts : wanted) services.get(parts->type);
}

void Modules::addSyscalls(SyscallTable& table) {
  std::set<std::type_index> added;
  for (const auto& [name, info] : ModuleInfo::all()) {
    const ModuleInfo::Parts& parts = info->parts;
    if (parts.addSyscalls != nullptr && added.insert(parts.type).second) parts.addSyscalls(table);
  }
}

void Modules::exiting(Thread& thread) {
  for (const auto& module : loaded_) module->exiting(thread);
}

void Modules::powerCut(LineStore& nvram) const {
  for (const auto& module : loaded_) module->powerCut(nvram);
}

void Modules::regionOpened() {
  for (const auto& module : loaded_) module->regionOpened();
}

void Modules::report(Stats& stats) const {
  for (const auto& module : loaded_) module->report(stats);
}

RecoveryCost Modules::recoveryCost() const {
  RecoveryCost total;
  for (const auto& module : loaded_) {
    total.cycles += module->recoveryCost().cycles;
    total.writes += module->recoveryCost().writes;
  }
  return total;
}

}  // namespace sspsim::engine
