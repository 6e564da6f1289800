#include "gem5/instruction_watch.h"

#include <string>
#include <utility>

#include "arch/x86/insts/static_inst.hh"
#include "cpu/o3/dyn_inst.hh"
#include "cpu/simple/base.hh"
#include "gem5/failure.h"
#include "gem5/versions.h"
#include "persist/types.h"

namespace sspsim::gem5_host {
namespace {

bool startsWith(const std::string& text, const char* start) { return text.rfind(start, 0) == 0; }

// gem5 would run a VEX encoding as the SSE instruction of the same opcode, and lzcnt as bsr.
bool needsV3(const gem5::StaticInst& instruction) {
  const auto* decoded = dynamic_cast<const gem5::X86ISA::X86StaticInst*>(&instruction);
  if (decoded == nullptr) return false;
  const gem5::X86ISA::ExtMachInst& bytes = decoded->machInst;
  constexpr unsigned kBsr = 0xbd;
  return bytes.vex.present != 0 || (bytes.opcode.type == gem5::X86ISA::TwoByteOpcode &&
                                    bytes.opcode.op == kBsr && bytes.legacy.rep != 0);
}

}  // namespace

InstructionWatch::InstructionWatch(gem5::BaseCPU& cpu, Done fenced)
    : simple_(dynamic_cast<gem5::BaseSimpleCPU*>(&cpu)), fenced_(std::move(fenced)) {
  using gem5::o3::DynInstPtr;
  if (simple_ != nullptr) {
    listener_ = listen<uint64_t>(cpu, "RetiredInsts",
                                 [this](uint64_t /*count*/) { retired(*simple_->curStaticInst); });
  } else {
    listener_ = listen<DynInstPtr>(cpu, "Commit",
                                   [this](const DynInstPtr& done) { retired(*done->staticInst); });
  }
}

void InstructionWatch::retired(const gem5::StaticInst& instruction) {
  if (instruction.isWriteBarrier()) fenced_();
  const size_t place = mix(reinterpret_cast<uintptr_t>(&instruction)) % checked_.size();
  if (std::exchange(checked_[place], &instruction) == &instruction) return;
  if ((!instruction.isMicroop() || instruction.isFirstMicroop()) && needsV3(instruction)) {
    failRun(
        "the guest needs x86-64-v3 (AVX2, FMA and BMI), which gem5 lacks; use the engine, or "
        "build it with -march=x86-64");
  }
  if (!instruction.isNonSpeculative() || instruction.isMicroop()) return;
  if (instruction.disassemble(0).find("(unimplemented)") == std::string::npos) return;
  // getName() is not const, and only a hint is safe to skip.
  const std::string name = const_cast<gem5::StaticInst&>(instruction).getName();
  if (startsWith(name, "prefetch")) return;
  failRun("gem5 does not implement the instruction " + name +
          ", so the guest would compute wrong values; build it with -march=x86-64 and without "
          "long double");
}

bool InstructionWatch::streams(PacketPtr store) const {
  const gem5::StaticInstPtr& instruction =
      simple_ != nullptr
          ? simple_->curMacroStaticInst
          : gem5::safe_cast<gem5::o3::LSQ::LSQRequest*>(store->senderState)->instruction()->macroop;
  if (!instruction) return false;
  const std::string name = instruction->getName();
  return startsWith(name, "movnt") || startsWith(name, "maskmov");
}

}  // namespace sspsim::gem5_host
