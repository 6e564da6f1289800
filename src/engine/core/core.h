#pragma once

#include "engine/core/branch_predictor.h"
#include "engine/core/memory_port.h"
#include "engine/core/pipeline.h"

namespace sspsim::engine {

// Times the blocks that the front end runs. It lags behind: a micro-op is timed when a later memory
// access or the next block shows that it has run.
class Core {
 public:
  Core(CoreId id, const Settings& settings, Stats& stats, Machine& machine, Scheduler& scheduler,
       HeapView& heap);

  CoreId id() const { return id_; }
  Cycle now() const { return pipeline_.now(); }
  MemoryPort& port() { return port_; }

  void enter(const Block& block);
  // `uop` indexes the block's micro-ops, or is Block::kNoUop.
  [[gnu::always_inline]] void load(uint16_t uop, const Access& access) {
    if (access.split()) return loadAny(uop, access);
    loadInLine(uop, access.address, access.size);
  }
  [[gnu::always_inline]] void store(uint16_t uop, const Access& access, uint64_t value) {
    if (access.split()) return storeAny(uop, access, value);
    storeInLine(uop, access.address, access.size, value);
  }
  void flush(uint16_t uop, GuestAddr address);
  // For the kernel's loops, which have no blocks: a whole line's store, and a turn's computing.
  void storeLine(GuestAddr line, const LineData& data, bool streaming);
  void compute(Cycle cycles);
  void readDoorbell(uint16_t uop);
  void ring(uint16_t uop, ssp_doorbell bell, uint64_t value);
  // Times the block up to that micro-op, or all of it, and returns when that has retired.
  Cycle retireUpTo(uint16_t uop);
  // Waits for its stores to reach the cache too.
  Cycle drain(uint16_t uop = Block::kNoUop) { return port_.drain(retireUpTo(uop)); }
  // And for its flushes, after all of the block.
  Cycle fence(Fence fence) { return port_.fence(retireUpTo(Block::kNoUop), fence); }
  void recount(int64_t instructions) { stats_[kInstructions] += instructions; }
  // Takes the instructions that have not been timed out of the count, and forgets the block.
  void dropRest();
  void holdUntil(Cycle time) { pipeline_.skipTo(time); }
  // Forgets the rest of the block as well.
  void restartAt(Cycle time) {
    forgetBlock();
    holdUntil(time);
  }

 private:
  // These two have the common case alone, and so need few registers.
  void loadInLine(uint16_t uop, GuestAddr address, unsigned size);
  void storeInLine(uint16_t uop, GuestAddr address, unsigned size, uint64_t value);
  [[gnu::noinline]] void loadAny(uint16_t uop, const Access& access);
  [[gnu::noinline]] void storeAny(uint16_t uop, const Access& access, uint64_t value);
  // Whether that micro-op of the block is of this kind, and has yet to be timed.
  bool isNext(size_t uop, Op op) const { return uop >= next_ && uop < end_ && uops_[uop].op == op; }
  void forgetBlock() {
    block_ = nullptr;
    end_ = 0;
  }
  void runUpTo(size_t end);
  void runOrdering(const Uop& uop);
  Fence fenceOf(const Uop& uop) const;
  // The micro-op of an access, with all before it timed; null if it is one that was timed already.
  const Uop* uopOfAccess(uint16_t index, const Uop& unknown);
  void leave(uint64_t target);
  // Completes a micro-op, and counts how long it held up retirement.
  Cycle retire(const Uop& uop, Cycle time, uint64_t& stall);
  void countStall(Cycle time, uint64_t& stall);

  const CoreId id_;
  Stats& stats_;
  // Those that nearly every block counts.
  struct {
    uint64_t &instructions, &approximated, &uops, &branches, &mispredicts, &loadStalls,
        &storeStalls;
  } counts_;
  Machine& machine_;
  Hierarchy::Core& caches_;
  Scheduler& scheduler_;
  const Cycle mispredictPenalty_, pauseLatency_, fenceLatency_, lockLatency_;
  const Copies cleanedCopies_;
  Pipeline pipeline_;
  BranchPredictor predictor_;
  MemoryPort port_;

  const Block* block_ = nullptr;
  const Uop* uops_ = nullptr;
  size_t next_ = 0, end_ = 0;  // Its micro-ops that have not been timed.
  PhysAddr fetchedLine_{};
  Cycle loadsFrom_ = 0;     // A fence holds younger loads until then.
  const Stat* fenceStall_;  // What the next fence will have waited for.
  Cycle issued_ = 0;        // When the latest access issued.
};

}  // namespace sspsim::engine
