#include "engine/isa/costs.h"

namespace sspsim::engine {
namespace {

// Round figures for a Skylake-class core. A name that ends in * stands for all that start with it.
struct Family {
  std::string_view names;
  uint8_t latency;
  bool approximate;
};

constexpr Family kInteger[] = {
    {"add sub adc sbb and or xor not neg inc dec cmp test lea mov movabs movzx movsx movsxd movbe "
     "movnti cmov* set* j* call ret push pop leave nop endbr64 sal shl shr sar rol ror bt bts btr "
     "btc bswap cbw cwde cdqe cwd cdq cqo clc stc cmc lahf sahf xchg xadd",
     1, false},
    {"imul mul popcnt lzcnt tzcnt bsf bsr shld shrd crc32", 3, false},
    {"cmpxchg", 5, false},
    {"div idiv", 30, true},
    {"rdtsc rdtscp", 25, true},
    {"cpuid fxsave* fxrstor* xsave* xrstor*", 100, true},
    {"cmpxchg* rcl rcr pushf* popf* enter ldmxcsr stmxcsr", 10, true},
};

constexpr Family kVector[] = {
    {"div* sqrt*", 15, true},
    {"pcmpistr* pcmpestr* dpp* maskmov*", 12, true},
    {"pclmul* round* hadd* hsub* pmulld", 7, false},
    {"cvt* pmul* pmadd*", 5, false},
    {"add* sub* mul* min* max* cmp* rcp* rsqrt* aes*", 4, false},
    {"comi* ucomi* pmovmskb movmsk* pextr* pinsr* ptest psadbw phadd* phsub* extractps", 3, false},
    {"mov* lddqu p* and* or* xor* shuf* unpck* blend* insertps", 1, false},
};

bool matches(std::string_view names, std::string_view mnemonic) {
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    const std::string_view stem = name.substr(0, name.size() - 1);
    if (name.back() == '*' ? mnemonic.substr(0, stem.size()) == stem : mnemonic == name)
      return true;
    names.remove_prefix(std::min(names.size(), name.size() + 1));
  }
  return false;
}

template <size_t Count>
InstructionCost lookUp(const Family (&families)[Count], Port port, std::string_view mnemonic) {
  for (const Family& family : families) {
    if (matches(family.names, mnemonic)) return {port, family.latency, family.approximate};
  }
  return {port, 1, true};
}

}  // namespace

InstructionCost costOf(std::string_view mnemonic, bool vector, bool x87) {
  if (x87) return {Port::kVector, 4, true};
  return vector ? lookUp(kVector, Port::kVector, mnemonic)
                : lookUp(kInteger, Port::kInteger, mnemonic);
}

}  // namespace sspsim::engine
