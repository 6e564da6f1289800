#include "engine/os/threads/thread.h"

#include <algorithm>

#include "engine/os/loader/backtrace.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

constexpr unsigned kBlocksBetweenChores = 4096, kLongestSpin = 256;
constexpr uint64_t kLastTlbGrowth = 1 << 20, kMostPrefixes = 4;

// A page behind which Unicorn has no memory.
constexpr uint64_t kNowhere = kDoorbellBase + uint64_t{16} * kPageBytes;

ssp_doorbell bellAt(GuestAddr address, unsigned size) {
  const uint64_t offset = raw(address) - kDoorbellBase;
  if (size != kWordBytes || offset % kWordBytes != 0 || offset / kWordBytes >= SSP_BELL_COUNT) {
    throw GuestError("a stray access to the doorbell page, at " + hex(SSP_DOORBELL_BASE + offset));
  }
  return static_cast<ssp_doorbell>(offset / kWordBytes);
}

}  // namespace

Thread::Thread(Process& process, int id, uint64_t pc)
    : id(id),
      cpu(process.program.space),
      task([this] { guarded<&Thread::main>(this); }),
      rtm(process, *this),
      parking(process, *this),
      process_(process),
      startPc_(pc),
      shortcuts_(process.shortcuts),
      pages_(process.program.space) {
  cpu.hook(
      UC_HOOK_TLB_FILL,
      +[](uc_engine*, uint64_t address, uc_mem_type type, uc_tlb_entry* entry, void* self) {
        return guarded<&Thread::onTranslate>(self, address, type, entry);
      },
      this);
  cpu.hook(
      UC_HOOK_MEM_UNMAPPED,
      +[](uc_engine*, uc_mem_type type, uint64_t address, int, int64_t, void* self) {
        guarded<&Thread::onFault>(self, address, type);
        return false;
      },
      this);
  cpu.hook(
      UC_HOOK_INTR,
      +[](uc_engine*, uint32_t number, void* self) { guarded<&Thread::onException>(self, number); },
      this);
  cpu.hook(
      UC_HOOK_INSN_INVALID,
      +[](uc_engine*, void* self) { return guarded<&Thread::onInvalid>(self); }, this);
  const auto onInstruction = [this](int instruction, auto* callback) {
    cpu.hook(UC_HOOK_INSN, callback, this, 1, 0, instruction);
  };
  onInstruction(
      UC_X86_INS_SYSCALL, +[](uc_engine*, void* self) { guarded<&Thread::onSyscall>(self); });
  onInstruction(
      UC_X86_INS_CPUID, +[](uc_engine*, void* self) {
        static_cast<Thread*>(self)->cpu.answerCpuid();
        return 1;
      });
  onInstruction(
      UC_X86_INS_RDTSC, +[](uc_engine*, void* self) {
        guarded<&Thread::onTimestamp>(self, false);
        return 1;
      });
  onInstruction(
      UC_X86_INS_RDTSCP, +[](uc_engine*, void* self) {
        guarded<&Thread::onTimestamp>(self, true);
        return 1;
      });
  if (process.bare) {
    installBareHooks();
  } else {
    installHooks();
  }
}

void Thread::installHooks() {
  cpu.hook(
      UC_HOOK_BLOCK,
      +[](uc_engine*, uint64_t pc, uint32_t size, void* self) {
        guarded<&Thread::onBlock>(self, pc, size);
      },
      this);
  cpu.hook(
      UC_HOOK_MEM_READ,
      +[](uc_engine*, uc_mem_type, uint64_t address, int size, int64_t, void* self) {
        guarded<&Thread::onLoad>(self, address, size);
      },
      this);
  cpu.hook(
      UC_HOOK_MEM_WRITE,
      +[](uc_engine*, uc_mem_type, uint64_t address, int size, int64_t value, void* self) {
        guarded<&Thread::onStore>(self, address, size, value);
      },
      this);
}

// Unicorn ignores flushes and has no RTM, so each such instruction needs a hook of its own. It
// walks all hooks for each instruction that it translates, and libpmem has thousands of flushes, so
// a page's are added only when it is first fetched. An instruction at the start of the next page is
// begun before that is.
void Thread::hookTrapsNear(uint64_t address) {
  constexpr uint64_t kMargin = 32;
  const std::vector<uint64_t>& opcodes = process_.possibleTraps;
  const uint64_t page = address / kPageBytes * kPageBytes;
  trapsHooked_.resize(opcodes.size());
  for (size_t i = std::lower_bound(opcodes.begin(), opcodes.end(), page) - opcodes.begin();
       i < opcodes.size() && opcodes[i] < page + kPageBytes + kMargin; ++i) {
    if (trapsHooked_[i]) continue;
    trapsHooked_[i] = true;
    // Prefixes come before the opcode, and the ranges must not overlap.
    cpu.hook(
        UC_HOOK_CODE,
        +[](uc_engine*, uint64_t pc, uint32_t, void* self) {
          guarded<&Thread::onPossibleTrap>(self, pc);
        },
        this, std::max(i != 0 ? opcodes[i - 1] + 1 : 0, opcodes[i] - kMostPrefixes), opcodes[i]);
  }
}

bool Thread::isHooked(uint64_t pc) const {
  const std::vector<uint64_t>& opcodes = process_.possibleTraps;
  const auto next = std::lower_bound(opcodes.begin(), opcodes.end(), pc);
  return next != opcodes.end() && *next - pc <= kMostPrefixes;
}

// The yardstick for the engine's speed. Its one test is there to find the measured region.
void Thread::installBareHooks() {
  cpu.hook(
      UC_HOOK_BLOCK,
      +[](uc_engine*, uint64_t, uint32_t, void* self) {
        static_cast<Thread*>(self)->flushStaleTlb();
      },
      this);
  cpu.hook(UC_HOOK_MEM_READ, +[](uc_engine*, uc_mem_type, uint64_t, int, int64_t, void*) {}, this);
  cpu.hook(
      UC_HOOK_MEM_WRITE,
      +[](uc_engine*, uc_mem_type, uint64_t address, int, int64_t, void* self) {
        if (address - (kDoorbellBase + kWordBytes * SSP_BELL_ROI_BEGIN) <= kWordBytes) {
          guarded<&Thread::ring>(self, GuestAddr{address}, kWordBytes, uint64_t{0});
        }
      },
      this);
}

void Thread::flushStaleTlb() {
  if (!tlbStale_ && !tlbCramped_) return;
  tlbStale_ = tlbCramped_ = false;
  cpu.flushTlb();
  pages_.clear();
}

void Thread::main() {
  shortcutThread = nullptr;
  core->restartAt(task.time);
  if (kernelBody) kernelBody(*this);
  const uc_err error = cpu.run(startPc_);
  if (error == UC_ERR_FETCH_PROT)
    throw GuestError("code that is made at run time is not supported");
  throw GuestError(std::string("Unicorn stopped: ") + uc_strerror(error));
}

std::string Thread::where() const {
  if (kernelBody) return "a thread of the kernel's";
  if (block_ == nullptr) return "the start of thread " + std::to_string(id);
  const uint64_t pc = currentPc();
  return process_.program.elf.describe(pc) +
         describeCallers(process_.program, pc, cpu.get(UC_X86_REG_RSP)) +
         (process_.everThreaded() ? " in thread " + std::to_string(id) : "");
}

inline void Thread::onBlock(uint64_t pc, uint32_t size) {
  if (--blocksToChores_ == 0) chores(pc);
  block_ = &process_.program.blockAt(pc, size);
  accesses_ = 0;
  process_.executed += block_->count;
  if (process_.timed) core->enter(*block_);
  if (block_->notable) enterNotable();
}

void Thread::enterNotable() {
  if (rtm.doomed()) return;
  if (block_->unsupportedPc != 0) {
    process_.fail(RunFailed("unsupported instruction `" + block_->unsupported + "`, at " +
                            process_.program.elf.describe(block_->unsupportedPc) +
                            ": the simulated processor stops at -march=x86-64-v2"));
    process_.stop();
  }
  // Nothing before it in the block could commit, since an RTM instruction ends a block.
  if (rtm.open()) {
    rtm.doom(Rtm::Abort::kInstruction);
  } else if (block_->pauses) {
    if (parking.pausing(block_->pc)) blocksToChores_ = 1;
  } else {
    parking.stir();
  }
}

void Thread::chores(uint64_t pc) {
  flushStaleTlb();
  rtm.hearTimer();
  if (rtm.open()) {
    probe_.reset();
  } else {
    lookForSpin(pc);
  }
  blocksToChores_ = probe_ ? 1 : kBlocksBetweenChores;
  if (!probe_) process_.tick(*this);
}

// A thread that comes back to a block with the same registers, while no memory has changed, will
// do so until another thread changes some.
void Thread::lookForSpin(uint64_t pc) {
  if (std::exchange(changesSeen_, process_.changes) != process_.changes) {
    probe_.reset();
  } else if (!probe_) {
    probe_ = Probe{pc, cpu.registers(), kLongestSpin};
  } else if (pc == probe_->pc && cpu.registers() == probe_->registers) {
    probe_.reset();
    spinningAt = process_.changes;
    process_.checkForProgress();
  } else if (--probe_->blocksLeft == 0) {
    probe_.reset();
  }
}

Translation Thread::translate(uint64_t address, unsigned needed) {
  if (const auto found = process_.program.space.translate(address, needed)) return *found;
  throw PageFault(address, needed);
}

bool Thread::onTranslate(uint64_t address, uc_mem_type type, uc_tlb_entry* entry) {
  static_assert(UC_PROT_READ == PROT_READ && UC_PROT_WRITE == PROT_WRITE &&
                UC_PROT_EXEC == PROT_EXEC);
  const unsigned data = type == UC_MEM_WRITE ? PROT_WRITE : PROT_READ;
  const unsigned needed = type == UC_MEM_FETCH ? PROT_EXEC : data;
  const auto found = process_.program.space.translate(address, needed);
  if (!found) {
    if (needed == PROT_EXEC) {
      throw PageFault(std::max(address, cpu.get(UC_X86_REG_RIP)), needed);
    }
    // Unicorn names only the page here. Sent nowhere, the access comes to onFault with its offset.
    faultingPage_ = address;
    *entry = {kNowhere, static_cast<uc_prot>(needed)};
    return true;
  }
  if ((found->protection & PROT_EXEC) != 0 && !process_.bare) hookTrapsNear(address);
  *entry = {raw(found->address), static_cast<uc_prot>(found->protection)};
  // Unicorn's own TLB starts small, and grows only when it is flushed.
  if (++translations_ == growTlbAt_ && growTlbAt_ < kLastTlbGrowth) {
    growTlbAt_ *= 2;
    tlbCramped_ = true;
  }
  return true;
}

void Thread::onFault(uint64_t address, uc_mem_type type) const {
  throw PageFault(faultingPage_ + address % kPageBytes,
                  type == UC_MEM_WRITE_UNMAPPED ? PROT_WRITE : PROT_READ);
}

Access Thread::accessAt(GuestAddr address, unsigned size, unsigned needed) {
  Access access{address, {}, size};
  if (access.split()) {
    access.rest = address + access.firstBytes();
    if (raw(access.rest) % kPageBytes == 0) {
      const AddressSpace& space = process_.program.space;
      const bool known = space.targetOf(longWayAddress) == address;
      const uint64_t next =
          (known ? longWayAddress : space.virtualOf(address)) + access.firstBytes();
      access.rest = translate(next, needed).address;
    }
  }
  return access;
}

uint16_t Thread::uopOfAccess(bool store) {
  const size_t number = accesses_++;
  if (number < block_->accesses.size()) return block_->accesses[number];
  uint16_t found = Block::kNoUop;
  if (const Instruction* instruction = block_->instructionAt(cpu.get(UC_X86_REG_RIP))) {
    for (uint16_t i = instruction->firstUop; i < instruction->endUop; ++i) {
      if (store ? isStore(block_->uops[i].op) : isLoad(block_->uops[i].op)) found = i;
    }
  }
  if (!block_->irregular && number == block_->accesses.size()) block_->accesses.push_back(found);
  return found;
}

void Thread::onLoad(uint64_t address, int size) {
  const GuestAddr at{address};
  if (inDoorbell(at) && rtm.open()) {
    rtm.doom(Rtm::Abort::kInstruction);
  } else if (inDoorbell(at)) {
    if (bellAt(at, size) != SSP_BELL_STATUS) throw GuestError("a load from a doorbell command");
    const uint16_t uop = uopOfAccess(false);
    if (process_.timed) core->readDoorbell(uop);
    std::memcpy(process_.program.space.bytes(at), &status_, sizeof status_);
  } else if (const uint16_t uop = uopOfAccess(false); process_.timed) {
    core->load(uop, accessAt(at, size, PROT_READ));
  }
}

void Thread::onStore(uint64_t address, int size, int64_t value) {
  const GuestAddr at{address};
  if (inDoorbell(at)) {
    if (address < kNowhere) ring(at, size, value);  // Otherwise onFault comes next.
    return;
  }
  const Access access = accessAt(at, size, PROT_WRITE);
  store(uopOfAccess(true), access, value);
  const uint8_t* old = process_.program.space.bytes(at);
  const bool same = size == kWordBytes ? std::memcmp(old, &value, kWordBytes) == 0
                                       : std::memcmp(old, &value, size) == 0;
  process_.changes += same ? 0 : 1;
}

void Thread::store(uint16_t uop, const Access& access, uint64_t value) {
  parking.stir();
  if (process_.timed) {
    core->store(uop, access, value);
  } else if (inHeap(access.address) && !rtm.open()) {
    process_.storeUntimed(*this, access, value);
  }
  if (rtm.open()) rtm.willStore(access);
}

void Thread::ring(GuestAddr address, unsigned size, uint64_t value) {
  const uint16_t uop = process_.bare ? Block::kNoUop : uopOfAccess(true);
  parking.stir();
  if (Notes::isNote(address)) {
    const Cycle time = process_.timed ? core->retireUpTo(uop) : task.time;
    process_.kernel.notes.hear(*this, address, size, value, time);
    return;
  }
  const ssp_doorbell bell = bellAt(address, size);
  if (rtm.open()) return rtm.doom(Rtm::Abort::kInstruction);
  ++process_.changes;
  if (bell == SSP_BELL_BEGIN) {
    sectionPc = cpu.get(UC_X86_REG_RIP);
    process_.leaveRoomOutsideSections(*this);
  }
  if (bell >= SSP_BELL_ROI_BEGIN && bell <= SSP_BELL_SETUP_END) {
    settle();
    // A block is counted as it starts, but the rest of this one lies on the other side.
    const Instruction* ringer =
        process_.bare ? nullptr : block_->instructionAt(cpu.get(UC_X86_REG_RIP));
    const int64_t rest = ringer != nullptr ? &block_->instructions.back() - ringer : 0;
    if (process_.timed) core->recount(-rest);
    process_.control(*this, bell);
    if (process_.timed) core->recount(rest);
  } else if (process_.timed) {
    beginning = bell == SSP_BELL_BEGIN;
    core->ring(uop, bell, value);
    beginning = false;
    if (bell == SSP_BELL_END) status_ = process_.machine.hardware().status(core->id());
  } else {
    process_.ringUntimed(*this, bell);
  }
}

void Thread::onPossibleTrap(uint64_t pc) {
  if (block_->rtm != RtmOp::kNone && pc == block_->lastPc) {
    parking.stir();
    rtm.execute(*block_);
    return;
  }
  const Instruction* instruction = block_->instructionAt(pc);
  if (instruction != nullptr && isFlush(block_->uops[instruction->firstUop].op))
    flush(*instruction);
}

void Thread::flush(const Instruction& instruction) {
  const Operand& operand = instruction.flushed;
  parking.stir();
  const auto valueOf = [this](uint8_t reg) {
    return reg >= kFirstGpr ? cpu.get(Cpu::kGprs[reg - kFirstGpr]) : 0;
  };
  uint64_t address =
      valueOf(operand.base) + valueOf(operand.index) * operand.scale + operand.displacement;
  if (operand.narrow) address = static_cast<uint32_t>(address);
  if (operand.fsRelative) address += cpu.get(UC_X86_REG_FS_BASE);
  const auto at = process_.program.space.translate(address, PROT_READ);
  if (!at) {
    // Unicorn's flags may be stale in a code hook, so an object's absent page is not brought in.
    if (process_.kernel.objects.holds(address)) return;
    throw PageFault(address, PROT_READ);
  }
  if (process_.timed && !inDoorbell(at->address)) core->flush(instruction.firstUop, at->address);
}

Cycle Thread::settle() {
  if (process_.timed) process_.advanceTo(core->drain(currentUop()));
  return task.time;
}

uint64_t Thread::currentPc() const {
  for (const Instruction& instruction : block_->instructions) {
    if (shortcutUop_ < instruction.endUop) return instruction.pc;
  }
  return cpu.get(UC_X86_REG_RIP);
}

uint16_t Thread::currentUop() const {
  const Instruction* instruction = block_->instructionAt(currentPc());
  return instruction != nullptr ? instruction->firstUop : Block::kNoUop;
}

void Thread::onSyscall() {
  if (rtm.open()) return rtm.doom(Rtm::Abort::kSyscall);
  parking.stir();
  process_.kernel.call(*this);
  flushStaleTlb();
}

void Thread::onTimestamp(bool withCore) {
  parking.stir();
  ++process_.changes;
  const Cycle time = process_.clockAt(process_.timed ? core->retireUpTo(currentUop()) : task.time);
  cpu.set(UC_X86_REG_RAX, static_cast<uint32_t>(time));
  cpu.set(UC_X86_REG_RDX, time >> 32);
  if (withCore) cpu.set(UC_X86_REG_RCX, core->id());
}

bool Thread::onInvalid() {
  if (rtm.open()) {
    rtm.doom(Rtm::Abort::kFault);
    return true;
  }
  const auto holds = [&, pc = cpu.get(UC_X86_REG_RIP)](unsigned offset, uint8_t byte) {
    const auto code = process_.program.space.translate(pc + offset, PROT_EXEC);
    return code && *process_.program.space.bytes(code->address) == byte;
  };
  if (holds(0, 0x0f) && holds(1, 0x04)) {
    throw GuestError("an m5op, which only gem5 runs: add --host gem5, or use ROI_BEGIN() instead");
  }
  throw GuestError("invalid or unsupported instruction");
}

void Thread::onException(uint32_t number) {
  if (rtm.open()) return rtm.doom(Rtm::Abort::kFault);
  if (number == 0) throw GuestError("integer division by zero, or overflow");
  if (number == 3) throw GuestError("breakpoint");
  if (number == 13) throw GuestError("general protection fault");
  throw GuestError("processor exception " + std::to_string(number));
}

}  // namespace sspsim::engine
