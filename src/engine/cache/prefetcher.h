// The prefetchers of L2. Each lies in prefetch/ and registers itself, and NAME's key is
// prefetch.NAME.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "engine/base/addresses.h"
#include "persist/parameters.h"
#include "persist/registry.h"

namespace sspsim::engine {

// One core's. It works within 4 KiB pages, since the next page may lie anywhere.
class Prefetcher {
 public:
  // A request that L1D has passed to L2.
  struct Demand {
    uint64_t page;
    unsigned line;  // Within the page.
    bool missed;
  };

  virtual ~Prefetcher() = default;
  // Returns a bit for each line of the page to fetch.
  virtual uint64_t predict(const Demand& demand) = 0;
};

struct PrefetcherInfo {
  using Create = std::unique_ptr<Prefetcher> (*)(const Settings&);

  PrefetcherInfo(const std::string& name, const std::string& meaning, Create create)
      : name(name), enabled("prefetch." + name, Kind::kFlag, 0, {0, 1}, meaning), create(create) {
    declare(all(), *this);
  }
  static std::map<std::string, const PrefetcherInfo*>& all() {
    static std::map<std::string, const PrefetcherInfo*> prefetchers;
    return prefetchers;
  }

  const std::string name;
  const Parameter enabled;
  const Create create;
};

}  // namespace sspsim::engine
