#pragma once

#include <cstdint>
#include <exception>

namespace sspsim::engine {

// Keeps finished set-ups, for runs that reach SETUP_BEGIN in the same state. It owns the
// descriptors that it returns, and is not called on a fiber.
class SetupStore {
 public:
  static constexpr int kNone = -1, kUnshareable = -2;
  enum class Ending : uint8_t { kSaved, kNotWorthSaving, kUnshareable };

  virtual ~SetupStore() = default;

  // `start` is a digest of that state. After kNone, other runs wait until this one calls finish.
  virtual int find(uint64_t start) = 0;
  // What find has returned is damaged.
  virtual void discard() = 0;
  // Where to save it, or kNone if there is no room.
  virtual int reserve(uint64_t bytes) = 0;
  virtual void finish(Ending ending) = 0;
};

// The kernel has answered a saved set-up's call otherwise than it did then, as when a runtime asks
// for a parameter. The run must start again. Runs with the same `answer` may share another set-up.
struct SetupDiffers : std::exception {
  explicit SetupDiffers(uint64_t answer) : answer(answer) {}
  uint64_t answer;
};

}  // namespace sspsim::engine
