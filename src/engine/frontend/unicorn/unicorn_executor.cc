#include "engine/frontend/unicorn/unicorn_executor.h"

#include <ssp_abi.h>
#include <unicorn/unicorn.h>

#include "engine/frontend/unicorn/lazy_flags.h"
#include "engine/isa/cpuid.h"

namespace sspsim::engine {
namespace {

const Parameter kShortcuts{
    "sim.shortcuts",
    Kind::kFlag,
    1,
    {0, 1},
    "Most loads and stores bypass Unicorn's hooks. It changes no stat, only the host's time."};

constexpr uint64_t kLastTlbGrowth = 1 << 20;
// A page behind which Unicorn has no memory.
constexpr uint64_t kNowhere = kDoorbellBase + uint64_t{16} * kPageBytes;

static_assert(UC_PROT_READ == PROT_READ && UC_PROT_WRITE == PROT_WRITE &&
              UC_PROT_EXEC == PROT_EXEC);

unsigned neededFor(uc_mem_type type) {
  if (type == UC_MEM_FETCH) return PROT_EXEC;
  return type == UC_MEM_WRITE || type == UC_MEM_WRITE_UNMAPPED ? PROT_WRITE : PROT_READ;
}

}  // namespace

FrontEnd::FrontEnd(GuestMemory& memory, const std::vector<Code>& code, const Settings& settings,
                   Mode mode)
    : shared_(new Shared{memory, mode == Mode::kBare,
                         mode != Mode::kBare && settings[kShortcuts] != 0, TrapSites(code),
                         BlockCache(memory)}) {}

FrontEnd::~FrontEnd() = default;

UnicornExecutor::UnicornExecutor(FrontEnd::Shared& shared, ExecutorClient& client,
                                 BlockHook blockHook)
    : shared_(shared),
      client_(client),
      ifShortcuts_(shared.shortcuts ? this : nullptr),
      cpu_(shared.memory),
      trapsHooked_(shared.traps.size()),
      pages_(shared.memory) {
  installHooks();
  if (shared.bare) {
    installBareHooks();
  } else {
    installReportingHooks(blockHook);
  }
}

void UnicornExecutor::installHooks() {
  using Self = UnicornExecutor;
  cpu_.hook(
      UC_HOOK_TLB_FILL,
      +[](uc_engine*, uint64_t address, uc_mem_type type, uc_tlb_entry* entry, void* self) {
        Translation found{};
        call<&Self::onTranslate>(self, address, neededFor(type), &found);
        *entry = {raw(found.address), static_cast<uc_prot>(found.protection)};
        return true;
      },
      this);
  cpu_.hook(
      UC_HOOK_MEM_UNMAPPED,
      +[](uc_engine*, uc_mem_type type, uint64_t address, int, int64_t, void* self) {
        call<&Self::onUnmapped>(self, address, neededFor(type));
        return false;
      },
      this);
  cpu_.hook(
      UC_HOOK_INTR,
      +[](uc_engine*, uint32_t vector, void* self) { call<&Self::onException>(self, vector); },
      this);
  cpu_.hook(
      UC_HOOK_INSN_INVALID,
      +[](uc_engine*, void* self) {
        call<&Self::onException>(self, kInvalidOpcode);
        return true;
      },
      this);

  // A hook that returns 1 stands in for its instruction.
  const auto onInstruction = [this](int instruction, auto* callback) {
    cpu_.hook(UC_HOOK_INSN, callback, this, 1, 0, instruction);
  };
  onInstruction(UC_X86_INS_SYSCALL, +[](uc_engine*, void* self) { call<&Self::onSyscall>(self); });
  onInstruction(
      UC_X86_INS_CPUID, +[](uc_engine*, void* self) {
        executeCpuid(*static_cast<Self*>(self));
        return 1;
      });
  onInstruction(
      UC_X86_INS_RDTSC, +[](uc_engine*, void* self) {
        call<&Self::onTimestamp>(self, false);
        return 1;
      });
  onInstruction(
      UC_X86_INS_RDTSCP, +[](uc_engine*, void* self) {
        call<&Self::onTimestamp>(self, true);
        return 1;
      });
}

void UnicornExecutor::installReportingHooks(BlockHook blockHook) {
  cpu_.hook(UC_HOOK_BLOCK, blockHook, this);
  cpu_.hook(
      UC_HOOK_MEM_READ,
      +[](uc_engine*, uc_mem_type, uint64_t address, int size, int64_t, void* self) {
        call<&UnicornExecutor::onLoad>(self, address, size);
      },
      this);
  cpu_.hook(
      UC_HOOK_MEM_WRITE,
      +[](uc_engine*, uc_mem_type, uint64_t address, int size, int64_t value, void* self) {
        call<&UnicornExecutor::onStore>(self, address, size, value);
      },
      this);
}

void UnicornExecutor::installBareHooks() {
  cpu_.hook(
      UC_HOOK_BLOCK,
      +[](uc_engine*, uint64_t, uint32_t, void* self) {
        static_cast<UnicornExecutor*>(self)->flushStaleTranslations();
      },
      this);
  cpu_.hook(UC_HOOK_MEM_READ, +[](uc_engine*, uc_mem_type, uint64_t, int, int64_t, void*) {}, this);
  cpu_.hook(
      UC_HOOK_MEM_WRITE,
      +[](uc_engine*, uc_mem_type, uint64_t address, int, int64_t, void* self) {
        static_assert(SSP_BELL_ROI_END == SSP_BELL_ROI_BEGIN + 1);
        if (address - (kDoorbellBase + kWordBytes * SSP_BELL_ROI_BEGIN) <= kWordBytes) {
          call<&UnicornExecutor::onBareDoorbell>(self, address);
        }
      },
      this);
}

// Unicorn walks all hooks for each instruction that it translates, and libpmem has thousands of
// flushes, so a page's are added only when it is first fetched. An instruction at the start of the
// next page is begun before that is.
void UnicornExecutor::hookTrapsNear(uint64_t address) {
  constexpr uint64_t kMargin = 32;
  const uint64_t page = address / kPageBytes * kPageBytes;
  const auto hook = [this](size_t site, uint64_t first, uint64_t last) {
    if (trapsHooked_[site]) return;
    trapsHooked_[site] = true;
    cpu_.hook(
        UC_HOOK_CODE,
        +[](uc_engine*, uint64_t pc, uint32_t, void* self) {
          call<&UnicornExecutor::onTrapSite>(self, pc);
        },
        this, first, last);
  };
  shared_.traps.forEachIn(page, page + kPageBytes + kMargin, hook);
}

void UnicornExecutor::run(uint64_t pc) {
  running_ = nullptr;
  cpu_.run(pc);
}

uint64_t UnicornExecutor::pc() const {
  if (shortcutUop_ != Block::kNoUop) {
    for (const Instruction& instruction : block_->instructions) {
      if (shortcutUop_ < instruction.endUop) return instruction.pc;
    }
  }
  return cpu_.rip();
}

void UnicornExecutor::retryInstruction() {
  cpu_.set(Register::kRflags, cpu_.get(Register::kRflags));  // Unicorn keeps them lazily.
  continueAt(cpu_.rip());
}

void UnicornExecutor::flushStaleTranslations() {
  if (!tlbStale_ && !tlbTooSmall_) return;
  tlbStale_ = tlbTooSmall_ = false;
  cpu_.flushTlb();
  pages_.clear();
}

void UnicornExecutor::keepError() {
  leaving_ = true;
  error_ = std::current_exception();
  try {
    throw;
  } catch (const PageFault& fault) {
    tlbStale_ = true;  // Unicorn has been told that the page is nowhere.
    const uint64_t pc = cpu_.rip();
    const auto code = shared_.memory.translate(pc, PROT_EXEC);
    if (code && fault.needed != PROT_EXEC) {
      mendFlags(pc, shared_.memory.bytes(code->address), shared_.traps.covers(pc));
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the client deals with it.
  }
}

void UnicornExecutor::leave() {
  if (!error_) shortcutUop_ = Block::kNoUop;  // An error's message still needs the instruction.
  client_.redirect(std::exchange(error_, nullptr));
  flushStaleTranslations();
  leaving_ = false;
  shortcutUop_ = Block::kNoUop;
  running_ = ifShortcuts_;
  cpu_.jump(nextPc_);
}

void UnicornExecutor::onTranslate(uint64_t address, unsigned needed, Translation* entry) {
  const auto found = shared_.memory.translate(address, needed);
  if (!found) {
    if (needed == PROT_EXEC) throw PageFault(std::max(address, cpu_.rip()), needed);
    // Unicorn names only the page here. Sent nowhere, the access comes to onUnmapped with its
    // offset.
    faultingPage_ = address;
    *entry = {GuestAddr{kNowhere}, needed};
    return;
  }
  if ((found->protection & PROT_EXEC) != 0 && !shared_.bare) hookTrapsNear(address);
  *entry = *found;
  // Unicorn's own TLB starts small, and grows only when it is flushed.
  if (++translations_ == growTlbAt_ && growTlbAt_ < kLastTlbGrowth) {
    growTlbAt_ *= 2;
    tlbTooSmall_ = true;
  }
}

void UnicornExecutor::onUnmapped(uint64_t address, unsigned needed) const {
  throw PageFault(faultingPage_ + address % kPageBytes, needed);
}

Access UnicornExecutor::accessAt(GuestAddr address, unsigned size, unsigned needed) {
  Access access{address, {}, size};
  if (!access.split()) return access;
  access.rest = address + access.firstBytes();
  if (raw(access.rest) % kPageBytes != 0) return access;

  GuestMemory& memory = shared_.memory;
  const bool known = memory.targetOf(hookedAddress_) == address;
  const uint64_t next = (known ? hookedAddress_ : memory.virtualOf(address)) + access.firstBytes();
  const std::optional<Translation> rest = memory.translate(next, needed);
  if (!rest) throw PageFault(next, needed);
  access.rest = rest->address;
  return access;
}

uint16_t UnicornExecutor::uopOfAccess(bool store) {
  const size_t number = accesses_++;
  if (number < block_->accesses.size()) return block_->accesses[number];
  uint16_t found = Block::kNoUop;
  if (const Instruction* instruction = block_->instructionAt(cpu_.rip())) {
    for (uint16_t i = instruction->firstUop; i < instruction->endUop; ++i) {
      if (store ? isStore(block_->uops[i].op) : isLoad(block_->uops[i].op)) found = i;
    }
  }
  if (!block_->accessesVary && number == block_->accesses.size()) block_->accesses.push_back(found);
  return found;
}

void UnicornExecutor::onLoad(uint64_t address, unsigned size) {
  const GuestAddr at{address};
  const uint16_t uop = uopOfAccess(false);
  if (inDoorbell(at)) {
    client_.loadDoorbell(uop, at, size);
  } else {
    client_.load(uop, accessAt(at, size, PROT_READ));
  }
}

void UnicornExecutor::onStore(uint64_t address, unsigned size, uint64_t value) {
  const GuestAddr at{address};
  if (!inDoorbell(at)) {
    const Access access = accessAt(at, size, PROT_WRITE);
    client_.store(uopOfAccess(true), access, value, shared_.memory.bytes(at));
  } else if (address < kNowhere) {  // Otherwise onUnmapped comes next.
    client_.storeDoorbell(uopOfAccess(true), at, size, value);
  }
}

void UnicornExecutor::onBareDoorbell(uint64_t address) {
  client_.storeDoorbell(Block::kNoUop, GuestAddr{address}, kWordBytes, 0);
}

void UnicornExecutor::onTrapSite(uint64_t pc) {
  if (block_->rtm != RtmOp::kNone && pc == block_->lastPc) return client_.executeRtm(*block_);
  const Instruction* instruction = block_->instructionAt(pc);
  if (instruction != nullptr && isFlush(block_->uops[instruction->firstUop].op)) {
    client_.flush(instruction->firstUop, addressOf(instruction->flushed));
  }
}

uint64_t UnicornExecutor::addressOf(const Operand& operand) const {
  const auto valueOf = [this](uint8_t reg) {
    return reg >= kFirstGpr ? cpu_.get(generalRegister(reg - kFirstGpr)) : 0;
  };
  uint64_t address =
      valueOf(operand.base) + valueOf(operand.index) * operand.scale + operand.displacement;
  if (operand.narrow) address = static_cast<uint32_t>(address);
  return address + (operand.fsRelative ? cpu_.get(Register::kFsBase) : 0);
}

void UnicornExecutor::onTimestamp(bool withCore) {
  const auto [cycles, core] = client_.readTimestamp();
  cpu_.set(Register::kRax, static_cast<uint32_t>(cycles));
  cpu_.set(Register::kRdx, cycles >> 32);
  if (withCore) cpu_.set(Register::kRcx, core);
}

}  // namespace sspsim::engine
