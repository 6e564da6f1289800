#include "engine/frontend/unicorn/cpu.h"

#include <sys/time.h>
#include <unicorn/unicorn.h>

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

namespace {

// In the order of Register.
constexpr std::array kIds{UC_X86_REG_RAX,    UC_X86_REG_RCX,     UC_X86_REG_RDX,   UC_X86_REG_RBX,
                          UC_X86_REG_RSP,    UC_X86_REG_RBP,     UC_X86_REG_RSI,   UC_X86_REG_RDI,
                          UC_X86_REG_R8,     UC_X86_REG_R9,      UC_X86_REG_R10,   UC_X86_REG_R11,
                          UC_X86_REG_R12,    UC_X86_REG_R13,     UC_X86_REG_R14,   UC_X86_REG_R15,
                          UC_X86_REG_RFLAGS, UC_X86_REG_FS_BASE, UC_X86_REG_MXCSR, UC_X86_REG_FPCW};
constexpr int kX87Registers = 8, kVectorRegisters = 16;
// Unicorn has two bits for each x87 register's tag, and fxsave one.
constexpr uint64_t kEmptyTag = 3;

void require(uc_err error) {
  if (error != UC_ERR_OK) throw RunFailed(std::string("Unicorn: ") + uc_strerror(error));
}

}  // namespace

Cpu::Cpu(GuestMemory& memory) {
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
    require(uc_mem_map_ptr(uc_, start, bytes, protection, memory.bytes(GuestAddr{start})));
  };
  constexpr uint32_t kData = UC_PROT_READ | UC_PROT_WRITE;
  map(0, memory.codeBytes(), UC_PROT_ALL);
  map(memory.codeBytes(), memory.dramBytes() - memory.codeBytes(), kData);
  map(kDoorbellBase, kPageBytes, kData);
  map(kPersistentBase, memory.heapBytes(), kData);
  state_ = newestState;
  require(uc_context_alloc(uc_, &scratch_));
  require(uc_context_alloc(uc_, &checkpoint_));
  resetFloats();
}

Cpu::~Cpu() {
  uc_context_free(checkpoint_);
  uc_context_free(scratch_);
  uc_close(uc_);
}

uint64_t Cpu::read(int id) const {
  uint64_t value = 0;
  uc_reg_read(uc_, id, &value);
  return value;
}

void Cpu::write(int id, uint64_t value) { uc_reg_write(uc_, id, &value); }

uint64_t Cpu::rip() const { return read(UC_X86_REG_RIP); }

uint64_t Cpu::get(Register name) const { return read(kIds[raw(name)]); }

void Cpu::set(Register name, uint64_t value) { write(kIds[raw(name)], value); }

FloatState Cpu::floats() const {
  FloatState state{};
  state.cwd = read(UC_X86_REG_FPCW);
  state.swd = read(UC_X86_REG_FPSW);
  state.mxcsr = read(UC_X86_REG_MXCSR);
  const uint64_t tags = read(UC_X86_REG_FPTAG);
  for (int i = 0; i < kX87Registers; ++i) {
    if ((tags >> 2 * i & kEmptyTag) != kEmptyTag) state.ftw |= 1 << i;
    uc_reg_read(uc_, UC_X86_REG_ST0 + i, &state._st[i]);
  }
  for (int i = 0; i < kVectorRegisters; ++i) uc_reg_read(uc_, UC_X86_REG_XMM0 + i, &state._xmm[i]);
  return state;
}

void Cpu::setFloats(const FloatState& state) {
  write(UC_X86_REG_FPCW, state.cwd);
  write(UC_X86_REG_FPSW, state.swd);
  write(UC_X86_REG_MXCSR, state.mxcsr);
  uint64_t tags = 0;
  for (int i = 0; i < kX87Registers; ++i) {
    if ((state.ftw >> i & 1) == 0) tags |= kEmptyTag << 2 * i;
    uc_reg_write(uc_, UC_X86_REG_ST0 + i, &state._st[i]);
  }
  write(UC_X86_REG_FPTAG, tags);
  for (int i = 0; i < kVectorRegisters; ++i) uc_reg_write(uc_, UC_X86_REG_XMM0 + i, &state._xmm[i]);
}

void Cpu::resetFloats() {
  write(UC_X86_REG_FPSW, 0);
  write(UC_X86_REG_FPCW, 0x37f);
  write(UC_X86_REG_FPTAG, 0xffff);
  write(UC_X86_REG_MXCSR, 0x1f80);
}

RegisterSnapshot Cpu::snapshot() const {
  RegisterSnapshot values{};
  uint64_t* next = values.data();
  for (unsigned i = 0; i < kGeneralRegisters; ++i) *next++ = read(kIds[i]);
  for (int i = 0; i < kVectorRegisters; ++i, next += 2) uc_reg_read(uc_, UC_X86_REG_XMM0 + i, next);
  for (int i = 0; i < kX87Registers; ++i, next += 2) uc_reg_read(uc_, UC_X86_REG_ST0 + i, next);
  return values;
}

void Cpu::checkpoint() { uc_context_save(uc_, checkpoint_); }

void Cpu::rollBack() { uc_context_restore(uc_, checkpoint_); }

void Cpu::addHook(int type, void* callback, void* user, uint64_t first, uint64_t last,
                  int instruction) {
  uc_hook handle = 0;
  require(uc_hook_add(uc_, &handle, type, callback, user, first, last, instruction));
}

void Cpu::run(uint64_t pc) {
  const uc_err error = uc_emu_start(uc_, pc, 0, 0, 0);
  if (error == UC_ERR_FETCH_PROT) {
    throw GuestError("code that is made at run time is not supported");
  }
  throw GuestError(std::string("Unicorn stopped: ") + uc_strerror(error));
}

// Writing RIP directly would leave Unicorn expecting to stop at its next check. cpu_exit makes it
// forget an access that it was making in two parts.
void Cpu::jump(uint64_t pc) {
  uc_context_save(uc_, scratch_);
  uc_context_reg_write(scratch_, UC_X86_REG_RIP, &pc);
  uc_context_restore(uc_, scratch_);
  cpu_exit(state_);
  cpu_loop_exit_noexc_x86_64(state_);
}

void Cpu::flushTlb() { uc_ctl_flush_tlb(uc_); }

}  // namespace sspsim::engine
