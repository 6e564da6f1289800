#include "engine/isa/decoder.h"

#include "harness.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kPc = 0x401000;
constexpr uint8_t kRax = kFirstGpr, kRcx = kFirstGpr + 1, kRbx = kFirstGpr + 3,
                  kRdi = kFirstGpr + 7;
using Ops = std::vector<Op>;
using Regs = std::vector<uint8_t>;

Decoder::Decoded decodeAll(std::vector<uint8_t> bytes, bool hostHasV3 = true) {
  const size_t size = bytes.size();
  bytes.resize(size + Decoder::kLongestInstruction);
  return Decoder(hostHasV3).decode({kPc, bytes.data(), size, size, false});
}

Block decode(const std::vector<uint8_t>& bytes) { return decodeAll(bytes).block; }

Ops opsOf(const std::vector<uint8_t>& bytes) {
  Ops ops;
  for (const Uop& uop : decode(bytes).uops) ops.push_back(uop.op);
  return ops;
}

// In ascending order, without the empty places.
template <size_t kSize>
Regs used(const std::array<uint8_t, kSize>& places) {
  Regs regs;
  for (uint8_t reg = kFlags; reg < kRegs; ++reg) {
    for (const uint8_t place : places) {
      if (place == reg) regs.push_back(reg);
    }
  }
  return regs;
}

TEST_CASE("a move from or to memory is one micro-op") {
  const Block load = decode({0x48, 0x8b, 0x04, 0xcf});  // mov rax, [rdi + rcx*8]
  REQUIRE(load.uops.size() == 1);
  CHECK(load.uops[0].op == Op::kLoad);
  CHECK(used(load.uops[0].sources) == Regs{kRcx, kRdi});
  CHECK(used(load.uops[0].targets) == Regs{kLoaded, kRax});

  const Block store = decode({0x48, 0x89, 0x07});  // mov [rdi], rax
  REQUIRE(store.uops.size() == 1);
  CHECK(store.uops[0].op == Op::kStore);
  CHECK(used(store.uops[0].sources) == Regs{kRax, kRdi});
}

TEST_CASE("a read-modify-write is a chain of load, computation and store") {
  const Block block = decode({0x48, 0x01, 0x07});  // add [rdi], rax
  REQUIRE(block.uops.size() == 3);
  CHECK(used(block.uops[0].targets) == Regs{kLoaded});
  CHECK(used(block.uops[1].sources) == Regs{kLoaded, kRax});
  CHECK(used(block.uops[1].targets) == Regs{kFlags, kComputed});
  CHECK(used(block.uops[2].sources) == Regs{kComputed, kRdi});
}

TEST_CASE("a lock prefix, or an exchange with memory, makes the accesses locked") {
  const Ops locked{Op::kLockFence, Op::kLockedLoad, Op::kCompute, Op::kLockedStore};
  CHECK(opsOf({0xf0, 0x48, 0x01, 0x07}) == locked);       // lock add [rdi], rax
  CHECK(opsOf({0x48, 0x87, 0x07}) == locked);             // xchg [rdi], rax
  CHECK(opsOf({0x48, 0x87, 0xcb}) == Ops{Op::kCompute});  // xchg rbx, rcx
}

TEST_CASE("each flush, fence and streaming store has a micro-op of its own") {
  CHECK(opsOf({0x66, 0x0f, 0xae, 0x37}) == Ops{Op::kClean});           // clwb [rdi]
  CHECK(opsOf({0x66, 0x0f, 0xae, 0x3f}) == Ops{Op::kFlush});           // clflushopt [rdi]
  CHECK(opsOf({0x0f, 0xae, 0x3f}) == Ops{Op::kOrderedFlush});          // clflush [rdi]
  CHECK(opsOf({0x0f, 0xae, 0xf8}) == Ops{Op::kStoreFence});            // sfence
  CHECK(opsOf({0x0f, 0xae, 0xf0}) == Ops{Op::kFullFence});             // mfence
  CHECK(opsOf({0x48, 0x0f, 0xc3, 0x07}) == Ops{Op::kStreamingStore});  // movnti [rdi], rax
}

TEST_CASE("a flush keeps its operand, with a rip-relative one made absolute") {
  // clwb [rdi + rcx*4 + 0x40]
  const Address indexed =
      decodeAll({0x66, 0x0f, 0xae, 0x74, 0x8f, 0x40}).forms[0].memory[0].address;
  CHECK(indexed.base == Register::kRdi);
  CHECK(indexed.index == Register::kRcx);
  CHECK(indexed.scale == 4);
  CHECK(indexed.displacement == 0x40);
  // clflush [rip + 0x10]
  const Address relative = decodeAll({0x0f, 0xae, 0x3d, 0x10, 0, 0, 0}).forms[0].memory[0].address;
  CHECK_FALSE(relative.base);
  CHECK(relative.displacement == kPc + 7 + 0x10);
}

TEST_CASE("wide and masked stores stream if their narrow forms do") {
  CHECK(opsOf({0xc5, 0xfd, 0xe7, 0x07}) == Ops{Op::kStreamingStore});  // vmovntdq [rdi], ymm0
  CHECK(opsOf({0xc5, 0xfe, 0x7f, 0x07}) == Ops{Op::kStore});           // vmovdqu [rdi], ymm0
  const Ops masked{Op::kCompute, Op::kStreamingStore};
  CHECK(opsOf({0x66, 0x0f, 0xf7, 0xc1}) == masked);                   // maskmovdqu
  CHECK(opsOf({0xc5, 0xf9, 0xf7, 0xc1}) == masked);                   // vmaskmovdqu
  CHECK(opsOf({0xc4, 0xe2, 0x7d, 0x2e, 0x0f}).back() == Op::kStore);  // vmaskmovps [rdi]
}

TEST_CASE("a VEX encoding has its own sources, and its family's cost") {
  constexpr uint8_t kYmm0 = kFirstXmm, kYmm1 = kFirstXmm + 1, kYmm2 = kFirstXmm + 2;
  const Uop sum = decode({0xc5, 0xf4, 0x58, 0xc2}).uops[0];  // vaddps ymm0, ymm1, ymm2
  CHECK(used(sum.sources) == Regs{kYmm1, kYmm2});
  CHECK(used(sum.targets) == Regs{kYmm0});
  CHECK(sum.port == Port::kVector);
  const Block fused = decode({0xc4, 0xe2, 0x75, 0xb8, 0xc2});  // vfmadd231ps ymm0, ymm1, ymm2
  CHECK(used(fused.uops[0].sources) == Regs{kYmm0, kYmm1, kYmm2});
  CHECK(fused.uops[0].latency == sum.latency);
  CHECK(fused.approximated == 0);
  CHECK(used(decode({0xc5, 0xf5, 0xef, 0xc1}).uops[0].sources) ==
        Regs{});                                                       // vpxor ymm0, ymm1, ymm1
  CHECK(decode({0xc4, 0xe2, 0xe2, 0xf5, 0xc1}).uops[0].latency == 3);  // pext rax, rbx, rcx
}

TEST_CASE("a zeroing idiom waits for nothing, and a partial write for the whole register") {
  CHECK(used(decode({0x31, 0xc0}).uops[0].sources) == Regs{});            // xor eax, eax
  CHECK(used(decode({0x31, 0xd8}).uops[0].sources) == Regs{kRax, kRbx});  // xor eax, ebx
  CHECK(used(decode({0x89, 0xd8}).uops[0].sources) == Regs{kRbx});        // mov eax, ebx
  CHECK(used(decode({0x88, 0xd8}).uops[0].sources) == Regs{kRax, kRbx});  // mov al, bl
}

TEST_CASE("an instruction's family gives its port and latency") {
  CHECK(decode({0x48, 0x0f, 0xaf, 0xc3}).uops[0].latency == 3);           // imul rax, rbx
  CHECK(decode({0xf2, 0x0f, 0x58, 0xc1}).uops[0].port == Port::kVector);  // addsd xmm0, xmm1
  CHECK(decode({0x48, 0xf7, 0xf3}).approximated == 1);                    // div rbx
}

TEST_CASE("a block's last instruction says how it is left") {
  const auto exitOf = [](const std::vector<uint8_t>& bytes) {
    const Block block = decode(bytes);
    return std::pair(block.exit, block.indirect);
  };
  CHECK(exitOf({0x90}) == std::pair(Exit::kFallThrough, false));
  CHECK(exitOf({0x90, 0x75, 0x10}) == std::pair(Exit::kConditional, false));
  CHECK(exitOf({0xe8, 0, 0, 0, 0}) == std::pair(Exit::kCall, false));
  CHECK(exitOf({0xff, 0xe0}) == std::pair(Exit::kJump, true));
  CHECK(exitOf({0xc3}) == std::pair(Exit::kReturn, true));
  CHECK(exitOf({0xf3, 0xa4}) == std::pair(Exit::kRepeat, false));
}

TEST_CASE("an RTM instruction ends its block") {
  const Block block = decode({0xc7, 0xf8, 0x20, 0, 0, 0, 0x90});  // xbegin +0x20; nop
  CHECK(block.rtm == RtmOp::kBegin);
  CHECK(block.end == kPc + 6);
  CHECK(block.rtmOperand == kPc + 6 + 0x20);
  CHECK(block.count == 1);
}

TEST_CASE("an instruction that the processor lacks is named") {
  const Form form = decodeAll({0x90, 0x48, 0x0f, 0xc7, 0xf0, 0x90}).forms.back();  // rdrand rax
  CHECK(form.kind == Form::Kind::kUnsupported);
  CHECK(form.pc == kPc + 1);
  CHECK(form.refusal.instruction == "rdrand rax");
}

TEST_CASE("a host without x86-64-v3 is named for each instruction that needs it") {
  const std::vector<uint8_t> vaddps{0xc5, 0xf4, 0x58, 0xc2}, lzcnt{0xf3, 0x0f, 0xbd, 0xc3};
  for (const auto& bytes : {vaddps, lzcnt}) {
    CHECK(decodeAll(bytes).forms[0].kind == Form::Kind::kOrdinary);
    const Form form = decodeAll(bytes, false).forms[0];
    REQUIRE(form.kind == Form::Kind::kUnsupported);
    CHECK(std::string(form.refusal.reason).find("computer's processor lacks") != std::string::npos);
  }
}

}  // namespace
}  // namespace sspsim::engine
