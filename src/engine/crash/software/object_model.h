// The reference model of persistent memory objects: what each held at its last completed psync. It
// hears the program's calls and sees its plaintext, and knows nothing of how either is stored.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "engine/base/services.h"
#include "engine/modules/pmo/keys.h"
#include "engine/os/threads/thread.h"

namespace sspsim::engine {

struct ObjectContents {
  using Pages = std::map<uint64_t, std::shared_ptr<const PageData>>;  // The others are zeros.

  const PageData& at(uint64_t page) const;

  std::string key;
  uint64_t size;
  Pages pages;
};

// A pcreate, a psync or a pdestroy.
struct ObjectChange {
  enum class Kind : uint8_t { kCreate, kSync, kDestroy };

  void applyTo(std::optional<ObjectContents>& object) const;

  Kind kind;
  std::string name;
  ObjectContents contents;  // Of a psync, only the pages that it changes.
};

struct ExpectedObject {
  std::optional<ObjectContents> acknowledged;  // Empty if the object must not exist.
  const ObjectChange* inDoubt = nullptr;       // It must be whole or absent.
};
using ExpectedObjects = std::map<std::string, ExpectedObject>;

// Has the kernel recover and read each object, and settles what was in doubt. Returns what is
// wrong, or nothing.
std::string inspectObjects(Services& services, Thread& thread, ExpectedObjects& objects);

}  // namespace sspsim::engine
