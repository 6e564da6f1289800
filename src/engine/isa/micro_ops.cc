#include "engine/isa/micro_ops.h"

#include "engine/isa/costs.h"

namespace sspsim::engine {
namespace {

constexpr uint8_t kRcx = kFirstGpr + 1, kRsp = kFirstGpr + 4, kRbp = kFirstGpr + 5,
                  kRsi = kFirstGpr + 6, kRdi = kFirstGpr + 7;

uint8_t regOf(unsigned reg) {
  if (const auto general = generalRegisterOf(reg)) return kFirstGpr + raw(*general);
  if (const auto vector = vectorRegisterOf(reg)) return kFirstXmm + *vector;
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

class Cracker {
 public:
  Cracker(const Disassembly& instruction, Block& block)
      : insn_(instruction), x86_(instruction.x86()), memory_(instruction.memory()), block_(block) {}

  void crack() {
    const auto first = static_cast<uint16_t>(block_.uops.size());
    if (!crackRtm() && !crackOrdering() && !crackString() && !crackMaskedStream()) crackOrdinary();
    for (size_t i = first; i < block_.uops.size(); ++i) {
      const Op op = block_.uops[i].op;
      block_.pauses |= op == Op::kPause;
      block_.abortsRtm |= op == Op::kPause || op == Op::kStreamingStore || isFlush(op);
    }
    block_.abortsRtm |= is({X86_INS_CPUID});
    block_.instructions.push_back(
        {insn_.instruction().address, first, static_cast<uint16_t>(block_.uops.size())});
    block_.approximated += approximate_ ? 1 : 0;
  }

 private:
  bool is(std::initializer_list<x86_insn> ids) const { return insn_.is(ids); }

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
      block_.uops.emplace_back();
      return true;
    }
    return false;
  }

  bool crackOrdering() {
    if (is({X86_INS_CLWB, X86_INS_CLFLUSHOPT, X86_INS_CLFLUSH}) && memory_ != nullptr) {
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
    if (!insn_.isString()) return false;
    block_.uops.push_back(
        {Op::kLoad, Port::kLoad, 1, {kRsi, kRdi}, {kLoaded, kNoTarget, kNoTarget}});
    block_.uops.push_back({Op::kStore, Port::kStore, 1, {kRdi, kLoaded}});
    block_.uops.push_back(
        {Op::kCompute, Port::kInteger, 1, {kRcx, kRsi, kRdi}, {kRcx, kRsi, kRdi}});
    if (isNamed(insn_.instruction().mnemonic, "rep*")) block_.exit = Exit::kRepeat;
    approximate_ = true;
    return true;
  }

  bool crackMaskedStream() {
    if (!insn_.named("maskmovdqu maskmovq")) return false;
    Uop compute = computation(false, false);
    compute.targets = {kComputed, kNoTarget, kNoTarget};
    block_.uops.push_back(compute);
    block_.uops.push_back({Op::kStreamingStore, Port::kStore, 1, {kRdi, kComputed}});
    return true;
  }

  // The registers that the operation itself reads and writes, apart from any address.
  Uop computation(bool usesStack, bool addressOnly) {
    Uop uop;
    if (is({X86_INS_VZEROUPPER})) return uop;
    bool vector = false;
    const auto use = [&](unsigned name, bool read, bool written, bool implicit) {
      const uint8_t reg = regOf(name);
      vector |= reg >= kFirstXmm;
      // A stack engine follows rsp through pushes and pops at no cost.
      if (implicit && usesStack && reg == kRsp) return;
      if (read) add(uop.sources, reg);
      if (written) add(uop.targets, reg);
    };
    insn_.forEachRegister([&](unsigned reg, unsigned i) {
      const cs_x86_op& operand = x86_.operands[i];
      const bool written = (operand.access & CS_AC_WRITE) != 0 && !is({X86_INS_TEST});
      use(reg, operand.access != CS_AC_WRITE || !written || operand.size < 4, written, false);
    });
    const cs_detail& detail = insn_.detail();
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
    if (zeroes()) uop.sources = {};

    if (insn_.isX87()) {
      add(uop.sources, kX87);
      add(uop.targets, kX87);
    }
    const InstructionCost cost = costOf(insn_.name(), vector, insn_.isX87());
    uop.port = cost.port;
    uop.latency = cost.latency;
    approximate_ = cost.approximate || (addressOnly && insn_.named("prefetch*"));
    return uop;
  }

  // Its two inputs are one register, so the result depends on nothing.
  bool zeroes() const {
    if (!insn_.named("xor sub pxor xorps xorpd")) return false;
    const cs_x86_op &first = x86_.operands[x86_.op_count - 2], &second = (&first)[1];
    return first.type == X86_OP_REG && second.type == X86_OP_REG && first.reg == second.reg;
  }

  void crackOrdinary() {
    const bool call = insn_.inGroup({X86_GRP_CALL}), ret = insn_.inGroup({X86_GRP_RET});
    const bool jump = insn_.inGroup({X86_GRP_JUMP});
    const bool pushes = call || insn_.named("push* enter");
    const bool pops = ret || is({X86_INS_POP, X86_INS_POPFQ, X86_INS_LEAVE});
    const bool addressOnly = insn_.named("lea nop prefetch*");
    const bool hasMemory = memory_ != nullptr && !addressOnly;
    const bool locked = hasMemory && (x86_.prefix[0] == X86_PREFIX_LOCK || is({X86_INS_XCHG}));
    const bool copies = insn_.named("mov* push pop");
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
    if (!call && (toMemory || pushes) && !jump) block_.uops.push_back(store);

    if (call || ret || jump || insn_.named("loop*")) {
      const Exit other = is({X86_INS_JMP}) ? Exit::kJump : Exit::kConditional;
      block_.exit = call ? Exit::kCall : (ret ? Exit::kReturn : other);
      block_.indirect = x86_.op_count == 0 || x86_.operands[0].type != X86_OP_IMM;
    }
  }

  Op storeOp(bool locked) const {
    if (locked) return Op::kLockedStore;
    return insn_.named("movnt*") ? Op::kStreamingStore : Op::kStore;
  }

  const Disassembly& insn_;
  const cs_x86& x86_;
  const cs_x86_op* const memory_;
  Block& block_;
  bool approximate_ = false;
};

}  // namespace

void addMicroOps(const Disassembly& instruction, Block& block) {
  Cracker(instruction, block).crack();
}

}  // namespace sspsim::engine
