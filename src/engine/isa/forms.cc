#include "engine/isa/forms.h"

#include <algorithm>
#include <stdexcept>

#include "engine/isa/instruction_set.h"
#include "engine/isa/operands.h"
#include "persist/types.h"

namespace sspsim::engine {
namespace {

using Kind = Form::Kind;
using Bytes = std::vector<uint8_t>;

constexpr std::pair<std::string_view, Kind> kByName[] = {
    {"nop pause lfence sfence mfence", Kind::kNothing},
    {"cld", Kind::kForwards},
    {"std", Kind::kBackwards},
    {"clflush clflushopt clwb", Kind::kFlush},
    {"enter", Kind::kEnter},
    {"pushf pushfq", Kind::kPushFlags},
    {"popf popfq", Kind::kPopFlags},
    {"syscall", Kind::kSyscall},
    {"cpuid", Kind::kCpuid},
    {"xgetbv", Kind::kXgetbv},
    {"rdtsc", Kind::kTimestamp},
    {"rdtscp", Kind::kTimestampAndCore},
    {"xbegin xend xabort xtest", Kind::kRtm},
    {"int3", Kind::kBreakpoint},
    {"ud0 ud1 ud2", Kind::kInvalid},
    {"jmp ret", Kind::kJump},
    {"call", Kind::kCall},
    {"j* loop*", Kind::kBranch},
    {"lea", Kind::kAddress},
};

unsigned countRsp(const Disassembly& instruction) {
  unsigned count = 0;
  instruction.forEachRegister([&](unsigned reg, unsigned /*operand*/) {
    count += generalRegisterOf(reg) == Register::kRsp ? 1 : 0;
  });
  return count;
}

class Builder {
 public:
  Builder(const Disassembly& instruction, Disassembly& spare)
      : insn_(instruction),
        first_(instruction.x86().operands[0]),
        spare_(spare),
        encoding_(instruction.instruction().bytes, instruction.instruction().size),
        stackWord_(encoding_.is16Bit() ? 2 : kWordBytes) {}

  Form build(bool hostHasV3) && {
    form_.pc = insn_.instruction().address;
    form_.next = insn_.next();
    const char* const reason = reasonToRefuse(insn_, encoding_, hostHasV3);
    if (reason != nullptr) form_.refusal = {insn_.text(), reason};
    form_.kind = reason == nullptr ? kind() : Kind::kUnsupported;
    form_.endsBlock = form_.kind == Kind::kUnsupported || form_.kind == Kind::kInvalid ||
                      form_.kind == Kind::kRtm ||
                      insn_.named("j* call ret loop* pause syscall popf* int3");
    describe();
    return std::move(form_);
  }

 private:
  Kind kind() const {
    if (encoding_.hasPrefix(0xf0) && !mayBeLocked(insn_)) return Kind::kInvalid;
    if (isHint(encoding_)) return Kind::kNothing;
    if (insn_.isString()) return Kind::kString;
    for (const auto& [names, kind] : kByName) {
      if (insn_.named(names)) return kind;
    }
    return Kind::kOrdinary;
  }

  void describe() {
    switch (form_.kind) {
      case Kind::kOrdinary:
      case Kind::kAddress:
        return describeOrdinary();
      case Kind::kString:
        return describeString();
      case Kind::kBranch:
        return describeBranch();
      case Kind::kJump:
      case Kind::kCall:
        return describeJump();
      case Kind::kFlush:
        return form_.memory.push_back({addressOf(insn_, *insn_.memory())});
      case Kind::kEnter:
        form_.immediate = static_cast<uint16_t>(first_.imm);
        [[fallthrough]];
      case Kind::kPushFlags:
        return push();
      case Kind::kPopFlags:
        return pop();
      default:
        return;
    }
  }

  void push() {
    MemoryUse top{{Register::kRsp}, stackWord_, false, true};
    top.address.displacement = -uint64_t{stackWord_};
    form_.memory.push_back(top);
    form_.stackChange = -stackWord_;
  }
  void pop(Register top = Register::kRsp) {
    form_.memory.push_back({{top}, stackWord_, true});
    form_.stackChange = stackWord_;
  }

  void describeJump() {
    if (insn_.named("ret")) {
      pop();
      if (insn_.x86().op_count != 0) form_.stackChange += static_cast<uint16_t>(first_.imm);
    } else if (first_.type == X86_OP_MEM) {
      form_.memory.push_back({addressOf(insn_, first_), kWordBytes, true});
    } else if (first_.type == X86_OP_REG) {
      form_.target = generalRegisterOf(first_.reg);
    } else {
      form_.immediate = first_.imm;
    }
    if (form_.kind == Kind::kCall) push();
  }

  void describeBranch() {
    form_.immediate = first_.imm;
    form_.registers.flags = RegisterUse::Flags::kUsed;
    if (encoding_.opcode() >> 4 != 0xe) {
      form_.host = {static_cast<uint8_t>(0x70 | (encoding_.opcode() & 0xf))};
      return;
    }
    form_.registers.general = form_.registers.generalChanged = maskOf(Register::kRcx);
    if (encoding_.hasPrefix(0x67)) form_.host = {0x67};
    form_.host.push_back(encoding_.opcode());
  }

  // The host does one element, and the front end the repeating.
  void describeString() {
    const uint32_t opcode = encoding_.opcode() & ~1U;
    constexpr uint32_t kMovs = 0xa4, kCmps = 0xa6, kStos = 0xaa, kLods = 0xac, kScas = 0xae;
    const bool compares = opcode == kCmps || opcode == kScas;
    const uint16_t size = encoding_.operandBytes();
    if (opcode != kStos && opcode != kScas) {
      form_.memory.push_back(
          {{Register::kRsi, {}, encoding_.segment()}, size, true, false, false, Register::kRsi});
    }
    if (opcode != kLods) {
      form_.memory.push_back({{Register::kRdi}, size, compares, !compares, false, Register::kRdi});
    }
    if (opcode != kMovs && opcode != kCmps) form_.registers.general = maskOf(Register::kRax);
    if (opcode == kLods) form_.registers.generalChanged = maskOf(Register::kRax);
    if (compares) form_.registers.flags = RegisterUse::Flags::kReplaced;
    if (const uint8_t prefix = encoding_.repeatPrefix()) {
      const auto until = prefix == 0xf3 ? Form::Repeat::kWhileEqual : Form::Repeat::kWhileUnequal;
      form_.repeat = compares ? until : Form::Repeat::kCounted;
      form_.endsBlock = true;
    }
    encoding_.dropPrefixes({0xf2, 0xf3});
    form_.host = plainBytes();
  }

  void describeOrdinary() {
    form_.registers = registersOf(insn_, encoding_);
    // The host has the last word on whether an encoding is valid.
    form_.mayTrap = !insn_.named(
        "mov movzx movsx movsxd lea push pop leave add sub cmp test and or "
        "xor shl shr sar");
    taken_ = form_.registers.general;
    const std::optional<MemoryUse> operand = memoryUseOf(insn_, encoding_);
    if (operand) form_.memory.push_back(*operand);
    if (operand && insn_.memory() != nullptr && operand->shape != MemoryUse::Shape::kTable) {
      form_.memory[0].pointer = takeRegister();
      encoding_.addressBy(form_.memory[0].pointer, operand->shape == MemoryUse::Shape::kGather);
    }
    if (countRsp(insn_) != 0) replaceRsp();
    form_.host = plainBytes();
    if (insn_.named("push")) describePush();
    if (insn_.named("pop leave")) describePop();
  }

  // The instruction pushes onto the host's stack, and `pop [pointer]` follows it.
  void describePush() {
    push();
    const Bytes after = stackMove(0x8f, 0, form_.memory.back().pointer = takeRegister());
    form_.host.insert(form_.host.end(), after.begin(), after.end());
  }

  // The instruction pops from the host's stack, after `push [pointer]`.
  void describePop() {
    const bool leaves = insn_.named("leave");
    if (leaves) {
      form_.rspStandIn = takeRegister();
      // lea standIn, [rbp + 8]; pop rbp
      form_.host = {0x48, 0x8d, static_cast<uint8_t>(0x45 | raw(*form_.rspStandIn) << 3), 8, 0x5d};
    }
    if (!form_.memory.empty() && form_.memory[0].address.base == Register::kRsp) {
      form_.memory[0].address.displacement += stackWord_;
    }
    pop(leaves ? Register::kRbp : Register::kRsp);
    if (form_.rspStandIn) form_.stackChange = 0;
    const Bytes before = stackMove(0xff, 6, form_.memory.back().pointer = takeRegister());
    form_.host.insert(form_.host.begin(), before.begin(), before.end());
    std::reverse(form_.memory.begin(), form_.memory.end());
  }

  Bytes stackMove(uint8_t opcode, uint8_t extension, Register pointer) const {
    Bytes bytes{opcode, static_cast<uint8_t>(0x40 | extension << 3 | raw(pointer)), 0};
    if (stackWord_ == 2) bytes.insert(bytes.begin(), 0x66);
    return bytes;
  }

  // One that the instruction does not use, and that needs no REX prefix.
  Register takeRegister() {
    for (const Register free :
         {Register::kRsi, Register::kRdi, Register::kRbx, Register::kRbp, Register::kRdx}) {
      if ((taken_ & maskOf(free)) != 0) continue;
      taken_ |= maskOf(free);
      return free;
    }
    throw std::logic_error("no register is free for " + insn_.text());
  }

  void replaceRsp() {
    const Register standIn = *(form_.rspStandIn = takeRegister());
    for (unsigned left = countRsp(insn_); left != 0;) {
      const std::vector<Encoding> copies = encoding_.renamingsOfRsp(standIn);
      const auto right = std::find_if(copies.begin(), copies.end(), [&](const Encoding& copy) {
        const Bytes bytes = copy.bytes();
        return spare_.read(form_.pc, bytes.data(), bytes.size()) &&
               spare_.instruction().id == insn_.instruction().id && countRsp(spare_) < left;
      });
      if (right == copies.end()) throw std::logic_error("cannot rename RSP in " + insn_.text());
      encoding_ = *right;
      left = countRsp(spare_);
    }
  }

  // The front end adds a segment's base and wraps the address, and one thread runs at a time.
  Bytes plainBytes() {
    encoding_.dropPrefixes({0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x67, 0xf0});
    return encoding_.bytes();
  }

  const Disassembly& insn_;
  const cs_x86_op& first_;
  Disassembly& spare_;
  Encoding encoding_;
  const uint16_t stackWord_;
  Form form_;
  uint16_t taken_ = 0;
};

}  // namespace

Form formOf(const Disassembly& instruction, Disassembly& spare, bool hostHasV3) {
  return Builder(instruction, spare).build(hostHasV3);
}

}  // namespace sspsim::engine
