#include "engine/frontend/unicorn/cpu.h"

#include <sys/time.h>

#include <atomic>

#include "persist/parameters.h"

// Unicorn's own interface stops only between instructions, so Cpu::jump leaves as QEMU does on an
// exception. That needs QEMU's CPUState, which is caught as it is made (`ld --wrap`).
namespace {
thread_local void* newestState = nullptr;
}
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void cpu_exit(void* state);
[[noreturn]] void cpu_loop_exit_noexc_x86_64(void* state);
void __real_qemu_init_vcpu_x86_64(void* state);
void __wrap_qemu_init_vcpu_x86_64(void* state) {
  __real_qemu_init_vcpu_x86_64(newestState = state);
}

// At a flush, QEMU may shrink its TLB if 100 ms have passed. What that TLB holds can decide whether
// an access faults during a shootdown, so on this clock a second has always passed.
int __wrap_gettimeofday(timeval* now, void* /*zone*/) {
  static std::atomic<uint32_t> readings{0};
  *now = {++readings, 0};
  return 0;
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace sspsim::engine {

void Cpu::require(uc_err error) {
  if (error != UC_ERR_OK) throw RunFailed(std::string("Unicorn: ") + uc_strerror(error));
}

Cpu::Cpu(AddressSpace& space) {
  require(uc_open(UC_ARCH_X86, UC_MODE_64, &uc_));
  // The default model has no clwb.
  require(uc_ctl_set_cpu_model(uc_, UC_CPU_X86_ICELAKE_SERVER));
  require(uc_ctl_set_tcg_buffer_size(uc_, static_cast<uint32_t>(64 * kMiB)));
  // With no exit address, none is translated when Unicorn stops, which would look like a fault.
  require(uc_ctl_exits_enable(uc_));
  // Translation is ours, so Unicorn needs four regions however many pages the guest maps. Only one
  // is executable, since a store to such a region looks for translated code to throw away.
  require(uc_ctl_tlb_mode(uc_, UC_TLB_VIRTUAL));
  const auto map = [&](uint64_t start, uint64_t bytes, uint32_t protection) {
    require(uc_mem_map_ptr(uc_, start, bytes, protection, space.bytes(GuestAddr{start})));
  };
  constexpr uint32_t kData = UC_PROT_READ | UC_PROT_WRITE;
  map(0, space.codeBytes(), UC_PROT_ALL);
  map(space.codeBytes(), space.dramBytes() - space.codeBytes(), kData);
  map(kDoorbellBase, kPageBytes, kData);
  map(kPersistentBase, space.heapBytes(), kData);
  state_ = newestState;
  scratch_ = std::make_unique<Context>(*this);
  resetFloats();
}

// Writing RIP directly would leave Unicorn expecting to stop at its next check. cpu_exit makes it
// forget an access that it was making in two parts.
void Cpu::jump(uint64_t pc) {
  save(*scratch_);
  uc_context_reg_write(scratch_->context_, UC_X86_REG_RIP, &pc);
  restore(*scratch_);
  cpu_exit(state_);
  cpu_loop_exit_noexc_x86_64(state_);
}

void Cpu::resetFloats() {
  set(UC_X86_REG_FPSW, 0);
  set(UC_X86_REG_FPCW, 0x37f);
  set(UC_X86_REG_FPTAG, 0xffff);
  set(UC_X86_REG_MXCSR, 0x1f80);
}

Cpu::Registers Cpu::registers() const {
  Registers values{};
  for (size_t i = 0; i < kGprs.size(); ++i) {
    values[i] = get(kGprs[i]);
    uc_reg_read(uc_, UC_X86_REG_XMM0 + static_cast<int>(i), &values[kGprs.size() + 2 * i]);
  }
  for (int i = 0; i < 8; ++i) uc_reg_read(uc_, UC_X86_REG_ST0 + i, &values[48 + 2 * i]);
  return values;
}

// A plain x86-64-v2 processor with the cache-line flushes and RTM. It does not claim fast strings,
// so glibc copies with SSE. The vendor is one whose cache sizes glibc reads from two fixed leaves.
void Cpu::answerCpuid() {
  using Answer = std::array<uint32_t, 4>;
  const auto answer = [](uint32_t leaf, uint32_t subleaf) -> Answer {
    switch (leaf) {
      case 0:
        return {7, 0x68747541, 0x444d4163, 0x69746e65};  // "AuthenticAMD"
      case 1:
        return {0x00100f42, 0x00000800, 0x02982203, 0x078b8111};
      case 7:
        return {0, subleaf == 0 ? 0x01800800U : 0, 0, 0};
      case 0x80000000:
        return {0x80000006, 0, 0, 0};
      case 0x80000001:
        return {0, 0, 0x00000001, 0x28100800};
      case 0x80000005:
        return {0, 0, 0x20080140, 0x20080140};  // 32 KiB L1s
      case 0x80000006:
        return {0, 0, 0x01006140, 0x00608140};  // 256 KiB L2, 12 MiB L3
      default:
        return {};
    }
  };
  const Answer values = answer(get(UC_X86_REG_RAX), get(UC_X86_REG_RCX));
  set(UC_X86_REG_RAX, values[0]);
  set(UC_X86_REG_RBX, values[1]);
  set(UC_X86_REG_RCX, values[2]);
  set(UC_X86_REG_RDX, values[3]);
}

}  // namespace sspsim::engine
