// All that the persistence hardware asks of the simulator around it. What a host tells the
// hardware in return is the public part of Hardware. A host holds timing and caches, never policy.
//
// A callback never runs inside the call that was given it. Callbacks may run in any order, except
// that NVRAM writes to one address are accepted, and complete, in the order they were made.
#pragma once

#include <string>

#include "persist/types.h"

namespace sspsim {

using WriteId = uint64_t;

// Stands for the memory controller where a core is expected.
constexpr CoreId kController = ~CoreId{0};

enum class Copies : uint8_t { kKeep, kInvalidate };

// What a line of a debugging trace is about.
enum class Topic : uint8_t { kSection, kFlip, kJournal, kConsolidation, kWrite };

class Host {
 public:
  virtual ~Host() = default;

  virtual Cycle now() const = 0;
  virtual void after(Cycle delay, Done done) = 0;

  // Whatever a closed Gate held this core back for may have changed: it should ask again.
  virtual void wake(CoreId core) = 0;
  virtual void sendToController(CoreId from, Done arrived) = 0;
  // A coherence message to every other core and the controller.
  virtual void broadcast(CoreId from, Done arrived) = 0;

  // The newest bytes of a line, wherever they are. Takes no time.
  virtual LineData peek(Line line) = 0;
  // The same, for a note of the simulator's own: the core does not need the line for it.
  virtual LineData inspect(Line line) { return peek(line); }
  // Passes the line to Hardware::evicted if it is dirty anywhere; `done` runs after that.
  virtual void writeBack(CoreId from, Line line, Copies copies, Done done) = 0;
  // From here on the line's fills and write-backs use `to`, which may equal `from`. Dirty bytes go
  // to Hardware::evicted, for `from`, before this returns.
  virtual void retag(CoreId core, Line line, NvAddr from, NvAddr to) = 0;
  // As retag, for a clean line that NVRAM has at both addresses. Its copies stay in the caches that
  // have them, if the host can do that.
  virtual void move(Line line, NvAddr from, NvAddr /*to*/) { discard(line, from); }
  // Forgets what is cached for `at`, dirty or not: the line reads as Hardware::fetch gives it.
  virtual void discard(Line line, NvAddr at) = 0;
  // A store of the whole line by this core.
  virtual void overwrite(CoreId core, Line line, const LineData& data) = 0;

  // Timing only: the core needs a line that it has not loaded. A host that cannot tell whether it
  // is cached reads it.
  virtual void bringIn(CoreId /*core*/, Line /*line*/, NvAddr at, Done done) {
    readNvram(at, std::move(done));
  }

  // Timing only: the core or the controller is to write a line's bytes elsewhere. They are read
  // from `source`, unless the host can tell that a cache has them.
  virtual void readUncached(CoreId /*from*/, Line /*line*/, NvAddr source, Done done) {
    readNvram(source, std::move(done));
  }

  // Timing only: the bytes stay in Nvram, which the host tells of each write's acceptance and then
  // of its completion.
  virtual void readNvram(NvAddr address, Done done) = 0;
  virtual void writeNvram(NvAddr address, WriteId id) = 0;
  // Timing only, in a region of DRAM that is set aside for the controller.
  virtual void readDram(uint64_t offset, Done done) = 0;
  virtual void writeDram(uint64_t offset) = 0;

  // Whether the system's mappings of this page would allow a 2 MiB page around it.
  virtual bool allowsSuperpage(Page /*page*/) const { return true; }

  // Something that a timeline could show has just ended.
  virtual void annotate(CoreId /*core*/, const char* /*what*/, Cycle /*since*/) {}

  // A line for a debugging trace. `describe` gives the text, and runs only if somebody reads it.
  template <typename Describe>
  void trace(Topic topic, CoreId core, Describe describe) {
    if (traces(topic)) print(topic, core, describe());
  }

 private:
  virtual bool traces(Topic /*topic*/) const { return false; }
  virtual void print(Topic /*topic*/, CoreId /*core*/, const std::string& /*text*/) {}
};

constexpr uint64_t kControllerDramBytes = uint64_t{1} << 20;

}  // namespace sspsim
