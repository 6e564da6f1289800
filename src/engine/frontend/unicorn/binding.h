// The functions that Unicorn's translated code calls for each block and each access.
//
// Before each memory hook, Unicorn 2.1.4 searches its translated code for the guest's PC and its
// regions for the address, which costs more than all of the timing model. So the build wraps the
// helpers that translated code calls for an access (`ld --wrap`), and most accesses take a shortcut
// to the client. Any unusual one is still passed on to Unicorn and its hooks.
#pragma once

#include <cstring>

#include "engine/frontend/unicorn/unicorn_executor.h"

namespace sspsim::engine {

template <typename Client>
std::unique_ptr<Executor> FrontEnd::makeExecutor(Client& client) {
  return std::make_unique<UnicornExecutor>(*shared_, client, UnicornExecutor::onBlock<Client>);
}

}  // namespace sspsim::engine

// Unicorn's qemu/include/tcg/tcg.h declares the helpers, and linking.py lists them.
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define SSPSIM_WRAP_ACCESSES(Client, Word, load, store)                                          \
  extern "C" uint64_t __real_##load(void*, uint64_t, uint32_t, uintptr_t);                       \
  extern "C" uint64_t __wrap_##load(void* cpu, uint64_t address, uint32_t how, uintptr_t from) { \
    Word value = 0;                                                                              \
    const uint8_t* bytes =                                                                       \
        sspsim::engine::UnicornExecutor::shortcut<Client, Word, false>(address, value);          \
    if (bytes == nullptr) return __real_##load(cpu, address, how, from);                         \
    std::memcpy(&value, bytes, sizeof value);                                                    \
    return value;                                                                                \
  }                                                                                              \
  extern "C" void __real_##store(void*, uint64_t, Word, uint32_t, uintptr_t);                    \
  extern "C" void __wrap_##store(void* cpu, uint64_t address, Word value, uint32_t how,          \
                                 uintptr_t from) {                                               \
    uint8_t* bytes =                                                                             \
        sspsim::engine::UnicornExecutor::shortcut<Client, Word, true>(address, value);           \
    if (bytes == nullptr) return __real_##store(cpu, address, value, how, from);                 \
    std::memcpy(bytes, &value, sizeof value);                                                    \
  }

#define SSPSIM_BIND_FRONT_END(Client)                                                          \
  SSPSIM_WRAP_ACCESSES(Client, uint8_t, helper_ret_ldub_mmu_x86_64, helper_ret_stb_mmu_x86_64) \
  SSPSIM_WRAP_ACCESSES(Client, uint16_t, helper_le_lduw_mmu_x86_64, helper_le_stw_mmu_x86_64)  \
  SSPSIM_WRAP_ACCESSES(Client, uint32_t, helper_le_ldul_mmu_x86_64, helper_le_stl_mmu_x86_64)  \
  SSPSIM_WRAP_ACCESSES(Client, uint64_t, helper_le_ldq_mmu_x86_64, helper_le_stq_mmu_x86_64)
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
