#include "engine/isa/decoder.h"

#include <capstone/capstone.h>

#include <algorithm>
#include <stdexcept>

#include "engine/isa/costs.h"

namespace sspsim::engine {
namespace {

// In the order of their encodings: 64, 32, 16 and 8 bits, then the high byte.
constexpr x86_reg kGprs[16][5] = {
    {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
    {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
    {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
    {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
    {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
    {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
    {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
    {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B},
};
constexpr uint8_t kRsp = kFirstGpr + 4, kRbp = kFirstGpr + 5;

uint8_t regOf(unsigned reg) {
  if (reg == X86_REG_INVALID) return kNoSource;
  for (uint8_t number = 0; number < 16; ++number) {
    for (const x86_reg name : kGprs[number]) {
      if (name == reg) return kFirstGpr + number;
    }
  }
  if (reg >= X86_REG_XMM0 && reg <= X86_REG_XMM15) return kFirstXmm + (reg - X86_REG_XMM0);
  return reg == X86_REG_EFLAGS ? kFlags : kNoSource;
}

template <size_t Size>
void add(std::array<uint8_t, Size>& regs, uint8_t reg) {
  if (reg == kNoSource) return;
  for (uint8_t& place : regs) {
    if (place == reg || place <= kNoTarget) {
      place = reg;
      return;
    }
  }
}

// Appends the micro-ops of one instruction to a block.
class Cracker {
 public:
  Cracker(csh handle, const cs_insn& insn, Block& block)
      : handle_(handle), insn_(insn), x86_(insn.detail->x86), block_(block), name_(insn.mnemonic) {
    name_.remove_prefix(name_.rfind(' ') + 1);
    for (unsigned i = 0; i < x86_.op_count; ++i) {
      if (x86_.operands[i].type == X86_OP_MEM && memory_ == nullptr) memory_ = &x86_.operands[i];
    }
  }

  // The simulated processor has no VEX or EVEX encodings, and no source of random numbers. The
  // guest runs in user mode, which the front end need not enforce.
  bool supported() const {
    const uint8_t* byte = insn_.bytes;
    while (std::string_view("\x26\x2e\x36\x3e\x64\x65\x67").find(static_cast<char>(*byte)) !=
           std::string_view::npos) {
      ++byte;
    }
    const bool privileged = inGroup(X86_GRP_PRIVILEGE) && !is({X86_INS_RDTSC, X86_INS_RDTSCP});
    return !privileged && *byte != 0xc4 && *byte != 0xc5 && *byte != 0x62 &&
           !is({X86_INS_RDRAND, X86_INS_RDSEED, X86_INS_HLT, X86_INS_IN, X86_INS_OUT, X86_INS_CLI,
                X86_INS_STI, X86_INS_RDMSR, X86_INS_WRMSR, X86_INS_WBINVD, X86_INS_INVLPG,
                X86_INS_SYSENTER, X86_INS_MONITOR, X86_INS_MWAIT});
  }

  void crack() {
    const auto first = static_cast<uint16_t>(block_.uops.size());
    if (!crackRtm() && !crackOrdering() && !crackString()) crackOrdinary();
    for (size_t i = first; i < block_.uops.size(); ++i) {
      const Op op = block_.uops[i].op;
      block_.pauses |= op == Op::kPause;
      block_.abortsRtm |= op == Op::kPause || op == Op::kStreamingStore || isFlush(op);
    }
    block_.abortsRtm |= is({X86_INS_CPUID});
    block_.instructions.push_back(
        {insn_.address, first, static_cast<uint16_t>(block_.uops.size()), flushed_});
    block_.approximated += approximate_ ? 1 : 0;
    block_.accessesVary |= is({X86_INS_MASKMOVDQU, X86_INS_MASKMOVQ, X86_INS_CMPXCHG8B,
                               X86_INS_CMPXCHG16B, X86_INS_XSAVE, X86_INS_XSAVE64, X86_INS_XSAVEOPT,
                               X86_INS_XSAVEOPT64, X86_INS_XRSTOR, X86_INS_XRSTOR64});
  }

 private:
  bool is(std::initializer_list<x86_insn> ids) const {
    return std::find(ids.begin(), ids.end(), insn_.id) != ids.end();
  }
  bool startsWith(std::string_view stem) const { return name_.substr(0, stem.size()) == stem; }
  bool inGroup(unsigned group) const { return cs_insn_group(handle_, &insn_, group); }

  Uop addressed(Op op, Port port) const {
    Uop uop{op, port};
    if (memory_ != nullptr) uop.sources = {regOf(memory_->mem.base), regOf(memory_->mem.index)};
    return uop;
  }

  bool crackRtm() {
    for (const auto& [id, op] : {std::pair(X86_INS_XBEGIN, RtmOp::kBegin),
                                 {X86_INS_XEND, RtmOp::kEnd},
                                 {X86_INS_XABORT, RtmOp::kAbort},
                                 {X86_INS_XTEST, RtmOp::kTest}}) {
      if (!is({id})) continue;
      block_.rtm = op;
      block_.rtmOperand = x86_.op_count != 0 ? x86_.operands[0].imm : 0;
      block_.end = insn_.address + insn_.size;
      block_.uops.emplace_back();
      return true;
    }
    return false;
  }

  bool crackOrdering() {
    if (is({X86_INS_CLWB, X86_INS_CLFLUSHOPT, X86_INS_CLFLUSH}) && memory_ != nullptr) {
      const x86_op_mem& mem = memory_->mem;
      flushed_ = {regOf(mem.base),
                  regOf(mem.index),
                  static_cast<uint8_t>(mem.scale),
                  mem.segment == X86_REG_FS,
                  x86_.addr_size == 4,
                  mem.disp + (mem.base == X86_REG_RIP ? insn_.address + insn_.size : 0)};
      const Op flush = is({X86_INS_CLFLUSH}) ? Op::kOrderedFlush : Op::kFlush;
      block_.uops.push_back(addressed(is({X86_INS_CLWB}) ? Op::kClean : flush, Port::kStore));
    } else if (is({X86_INS_SFENCE, X86_INS_MFENCE})) {
      block_.uops.push_back({is({X86_INS_SFENCE}) ? Op::kStoreFence : Op::kFullFence});
    } else if (is({X86_INS_PAUSE})) {
      block_.uops.push_back({Op::kPause});
    } else if (is({X86_INS_LFENCE, X86_INS_SYSCALL, X86_INS_CPUID})) {
      if (is({X86_INS_CPUID})) block_.uops.push_back({Op::kFullFence});
      block_.uops.push_back({Op::kSerialize});
      approximate_ = !is({X86_INS_LFENCE});
    } else {
      return false;
    }
    return true;
  }

  // One element for each time round, with none of the fast-string microcode.
  bool crackString() {
    const uint8_t opcode = x86_.opcode[0];
    if (opcode < 0xa4 || opcode > 0xaf || opcode == 0xa8 || opcode == 0xa9) return false;
    constexpr uint8_t kRcx = kFirstGpr + 1, kRsi = kFirstGpr + 6, kRdi = kFirstGpr + 7;
    block_.uops.push_back(
        {Op::kLoad, Port::kLoad, 1, {kRsi, kRdi}, {kLoaded, kNoTarget, kNoTarget}});
    block_.uops.push_back({Op::kStore, Port::kStore, 1, {kRdi, kLoaded}});
    block_.uops.push_back(
        {Op::kCompute, Port::kInteger, 1, {kRcx, kRsi, kRdi}, {kRcx, kRsi, kRdi}});
    if (std::string_view(insn_.mnemonic).substr(0, 3) == "rep") block_.exit = Exit::kRepeat;
    approximate_ = true;
    return true;
  }

  // The registers that the operation itself reads and writes, apart from any address.
  Uop computation(bool usesStack, bool addressOnly) {
    Uop uop;
    bool vector = false;
    const auto use = [&](unsigned name, bool read, bool written, bool implicit) {
      const uint8_t reg = regOf(name);
      vector |= reg >= kFirstXmm;
      // A stack engine follows rsp through pushes and pops at no cost.
      if (implicit && usesStack && reg == kRsp) return;
      if (read) add(uop.sources, reg);
      if (written) add(uop.targets, reg);
    };
    for (unsigned i = 0; i < x86_.op_count; ++i) {
      const cs_x86_op& operand = x86_.operands[i];
      if (operand.type != X86_OP_REG) continue;
      const bool written = (operand.access & CS_AC_WRITE) != 0 && !is({X86_INS_TEST});
      use(operand.reg, operand.access != CS_AC_WRITE || !written || operand.size < 4, written,
          false);
    }
    const cs_detail& detail = *insn_.detail;
    for (unsigned i = 0; i < detail.regs_read_count; ++i)
      use(detail.regs_read[i], true, false, true);
    for (unsigned i = 0; i < detail.regs_write_count; ++i) {
      use(detail.regs_write[i], false, true, true);
    }
    if (is({X86_INS_CMPXCHG, X86_INS_XADD, X86_INS_TEST})) add(uop.targets, kFlags);
    if (is({X86_INS_LEA})) {
      for (const uint8_t reg : addressed(Op::kCompute, Port::kInteger).sources)
        add(uop.sources, reg);
    }
    if (is({X86_INS_XOR, X86_INS_SUB, X86_INS_PXOR, X86_INS_XORPS, X86_INS_XORPD}) &&
        x86_.operands[1].type == X86_OP_REG && x86_.operands[0].type == X86_OP_REG &&
        x86_.operands[0].reg == x86_.operands[1].reg) {
      uop.sources = {};
    }

    const bool x87 = x86_.opcode[0] >= 0xd8 && x86_.opcode[0] <= 0xdf;
    if (x87) {
      add(uop.sources, kX87);
      add(uop.targets, kX87);
    }
    const InstructionCost cost = costOf(name_, vector, x87);
    uop.port = cost.port;
    uop.latency = cost.latency;
    approximate_ = cost.approximate || (addressOnly && startsWith("prefetch"));
    return uop;
  }

  void crackOrdinary() {
    const bool call = inGroup(X86_GRP_CALL), ret = inGroup(X86_GRP_RET);
    const bool pushes = call || startsWith("push") || is({X86_INS_ENTER});
    const bool pops = ret || is({X86_INS_POP, X86_INS_POPFQ, X86_INS_LEAVE});
    const bool addressOnly = is({X86_INS_LEA, X86_INS_NOP}) || startsWith("prefetch");
    const bool hasMemory = memory_ != nullptr && !addressOnly;
    const bool locked = hasMemory && (x86_.prefix[0] == X86_PREFIX_LOCK || is({X86_INS_XCHG}));
    const bool copies = startsWith("mov") || is({X86_INS_PUSH, X86_INS_POP});
    const bool toMemory = hasMemory && (memory_ == x86_.operands || locked) && !pushes;
    const bool loads = pops || (hasMemory && !(toMemory && copies));

    Uop compute = computation(pushes || pops, addressOnly);
    // A plain copy from or to memory is one micro-op.
    const bool fused = copies && (hasMemory || pushes || pops) &&
                       (toMemory || pushes || compute.sources[0] == kNoSource);
    if (locked) block_.uops.push_back({Op::kLockFence});
    if (loads) {
      Uop load = addressed(locked ? Op::kLockedLoad : Op::kLoad, Port::kLoad);
      if (pops) load.sources = {is({X86_INS_LEAVE}) ? kRbp : kRsp};
      if (fused) load.targets = compute.targets;
      add(load.targets, kLoaded);
      add(compute.sources, kLoaded);
      block_.uops.push_back(load);
    }
    Uop store = addressed(storeOp(locked), Port::kStore);
    if (pushes) store.sources = {kRsp};
    if (fused) {
      for (const uint8_t reg : compute.sources) add(store.sources, reg);
    } else if (toMemory) {
      add(compute.targets, kComputed);
      add(store.sources, kComputed);
    }
    // A branch is its block's last micro-op.
    if (call) block_.uops.push_back(store);
    if (!fused) block_.uops.push_back(compute);
    if (!call && (toMemory || pushes) && !inGroup(X86_GRP_JUMP)) block_.uops.push_back(store);

    if (call || ret || inGroup(X86_GRP_JUMP) || startsWith("loop")) {
      const Exit jump = is({X86_INS_JMP}) ? Exit::kJump : Exit::kConditional;
      block_.exit = call ? Exit::kCall : (ret ? Exit::kReturn : jump);
      block_.indirect = x86_.op_count == 0 || x86_.operands[0].type != X86_OP_IMM;
    }
  }

  Op storeOp(bool locked) const {
    if (locked) return Op::kLockedStore;
    return startsWith("movnt") ? Op::kStreamingStore : Op::kStore;
  }

  const csh handle_;
  const cs_insn& insn_;
  const cs_x86& x86_;
  Block& block_;
  std::string_view name_;
  const cs_x86_op* memory_ = nullptr;
  Operand flushed_{};
  bool approximate_ = false;
};

}  // namespace

Decoder::Decoder() {
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle_) != CS_ERR_OK) {
    throw std::runtime_error("Capstone has no x86-64 support");
  }
  cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
  instruction_ = cs_malloc(handle_);
}

Decoder::~Decoder() {
  cs_free(instruction_, 1);
  cs_close(&handle_);
}

Block Decoder::decode(uint64_t pc, const uint8_t* bytes, size_t size, size_t readable) const {
  Block block;
  block.pc = block.lastPc = pc;
  block.end = pc + size;
  // Bytes that Capstone does not know are left for the front end to refuse, or to run untimed.
  while (pc < block.end && cs_disasm_iter(handle_, &bytes, &readable, &pc, instruction_)) {
    Cracker cracker(handle_, *instruction_, block);
    if (!cracker.supported()) {
      block.unsupportedPc = instruction_->address;
      block.unsupported = std::string(instruction_->mnemonic) + " " + instruction_->op_str;
      break;
    }
    cracker.crack();
    block.lastPc = instruction_->address;
  }
  block.count = block.instructions.size();
  block.unusual = block.abortsRtm || block.unsupportedPc != 0;
  return block;
}

}  // namespace sspsim::engine
