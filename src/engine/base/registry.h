#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <string>

#include "persist/parameters.h"
#include "persist/registry.h"

namespace sspsim::engine {

// The variants of one component, such as NVRAM devices, and the parameters that choose among them.
// Each variant registers itself from its own file, by defining an Entry as a constant.
template <typename Factory>
class Registry {
 public:
  struct Entry {
    Entry(Registry& registry, const std::string& name, Factory factory) {
      registry.add(name, factory);
    }
  };

  explicit Registry(const std::string& defaultName) : names_{defaultName} {}

  // Its choices follow the registry, whichever of the two the loader initialises first.
  const Parameter& declareChoice(const std::string& name, const std::string& meaning) {
    return parameters_.emplace_back(name, names_, meaning);
  }
  Factory chosen(const Parameter& choice, const Settings& settings) const {
    return factories_.at(names_[settings[choice]]);
  }

 private:
  void add(const std::string& name, Factory factory) {
    if (!factories_.emplace(name, factory).second) {
      declarationErrors() += "the name " + name + " is already taken; ";
    } else if (name != names_.front()) {
      names_.insert(std::upper_bound(names_.begin() + 1, names_.end(), name), name);
    }
    for (Parameter& parameter : parameters_) {
      parameter.choices = names_;
      parameter.range.maximum = names_.size() - 1;
    }
  }

  std::vector<std::string> names_;  // The default, then the others in alphabetical order.
  std::map<std::string, Factory> factories_;
  std::deque<Parameter> parameters_;
};

}  // namespace sspsim::engine
