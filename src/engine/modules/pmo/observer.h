#pragma once

#include <string>
#include <vector>

#include "engine/modules/pmo/keys.h"

namespace sspsim::engine {

// Is told of each change to an object as it begins, and again once it is acknowledged.
class ObjectObserver {
 public:
  using Snapshot = std::vector<std::pair<uint64_t, const PageData*>>;  // By page number.

  virtual ~ObjectObserver() = default;
  virtual void creating(const std::string& name, const std::string& key, uint64_t size) = 0;
  virtual void destroying(const std::string& name) = 0;
  // Every page that the program has reached, whether or not the kernel takes it for dirty.
  virtual void syncing(const std::string& name, const Snapshot& pages) = 0;
  virtual void done(const std::string& name) = 0;
  virtual void attached() = 0;
};

}  // namespace sspsim::engine
