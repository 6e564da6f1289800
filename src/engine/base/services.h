#pragma once

#include <functional>
#include <stdexcept>
#include <typeindex>
#include <unordered_map>

namespace sspsim::engine {

// The parts of one simulated system, by type. System call handlers and kernel modules are given the
// parts that they name from here, so none of them needs a header that lists them all.
class Services {
 public:
  // Each must outlive every use of it.
  template <typename... Parts>
  void add(Parts&... parts) {
    ((entries_[typeid(Parts)].part = const_cast<void*>(static_cast<const void*>(&parts))), ...);
  }
  // For a part that is made when it is first asked for. `make` must add it, or throw.
  void addLazily(std::type_index type, std::function<void()> make) {
    entries_[type].make = std::move(make);
  }

  // Null if there is none, or it has not been made.
  template <typename Part>
  Part* find() {
    return static_cast<Part*>(entries_[typeid(Part)].part);
  }
  template <typename Part>
  Part& get() {
    return *static_cast<Part*>(get(typeid(Part)));
  }
  void* get(std::type_index type) {
    Entry& entry = entries_[type];
    if (entry.part == nullptr && entry.make) entry.make();
    if (entry.part == nullptr) throw std::logic_error(std::string("no service ") + type.name());
    return entry.part;
  }

 private:
  struct Entry {
    void* part = nullptr;
    std::function<void()> make;
  };

  std::unordered_map<std::type_index, Entry> entries_;
};

}  // namespace sspsim::engine
