#include "engine/isa/costs.h"

#include "engine/isa/disassembly.h"

namespace sspsim::engine {
namespace {

// Round figures for a Skylake-class core. A VEX encoding costs the same, at either width.
struct Family {
  std::string_view names;
  uint8_t latency;
  bool approximate;
};

constexpr Family kInteger[] = {
    {"add sub adc sbb and or xor not neg inc dec cmp test lea mov movabs movzx movsx movsxd movbe "
     "movnti cmov* set* j* call ret push pop leave nop endbr64 sal shl shr sar rol ror bt bts btr "
     "btc bswap cbw cwde cdqe cwd cdq cqo clc stc cmc lahf sahf xchg xadd "
     "andn blsi blsmsk blsr bzhi rorx sarx shlx shrx adcx adox",
     1, false},
    {"imul mul popcnt lzcnt tzcnt bsf bsr shld shrd crc32 pdep pext", 3, false},
    {"bextr", 2, false},
    {"mulx", 4, false},
    {"cmpxchg", 5, false},
    {"div idiv", 30, true},
    {"rdtsc rdtscp", 25, true},
    {"cpuid fxsave* fxrstor* xsave* xrstor*", 100, true},
    {"cmpxchg* rcl rcr pushf* popf* enter ldmxcsr stmxcsr", 10, true},
};

constexpr Family kVector[] = {
    {"div* sqrt*", 15, true},
    {"pcmpistr* pcmpestr* dpp* maskmovdqu maskmovq gather* pgather*", 12, true},
    {"maskmov* pmaskmov*", 2, true},
    {"permil*", 1, false},
    {"perm* broadcast* pbroadcast* insertf128 inserti128 extractf128 extracti128 test*", 3, false},
    {"pclmul* round* hadd* hsub* pmulld", 7, false},
    {"cvt* pmul* pmadd*", 5, false},
    {"add* sub* mul* min* max* cmp* rcp* rsqrt* aes* fm* fnm*", 4, false},
    {"comi* ucomi* pmovmskb movmsk* pextr* pinsr* ptest psadbw phadd* phsub* extractps", 3, false},
    {"mov* lddqu p* and* or* xor* shuf* unpck* blend* insertps", 1, false},
};

template <size_t Count>
InstructionCost lookUp(const Family (&families)[Count], Port port, std::string_view mnemonic) {
  for (const Family& family : families) {
    if (isNamed(mnemonic, family.names)) return {port, family.latency, family.approximate};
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
