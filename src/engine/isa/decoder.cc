#include "engine/isa/decoder.h"

#include "engine/isa/forms.h"
#include "engine/isa/micro_ops.h"

namespace sspsim::engine {
namespace {

constexpr size_t kMostInstructions = 512;

Form invalidAt(uint64_t pc) {
  Form form;
  form.kind = Form::Kind::kInvalid;
  form.pc = pc;
  form.next = pc + 1;
  form.endsBlock = true;
  return form;
}

}  // namespace

Decoder::Decoder(bool hostHasV3)
    : hostHasV3_(hostHasV3),
      instruction_(std::make_unique<Disassembly>()),
      spare_(std::make_unique<Disassembly>()) {}

Decoder::~Decoder() = default;

Decoder::Decoded Decoder::decode(const Code& code) const {
  Decoded decoded;
  Block& block = decoded.block;
  block.pc = block.lastPc = block.end = code.pc;
  while (block.end - code.pc < code.starts && decoded.forms.size() < kMostInstructions) {
    const uint64_t pc = block.end;
    const bool valid = instruction_->read(pc, code.bytes + (pc - code.pc), kLongestInstruction);
    Form form = valid ? formOf(*instruction_, *spare_, hostHasV3_) : invalidAt(pc);
    if (form.next - code.pc > code.size) break;
    if (valid && form.kind != Form::Kind::kUnsupported) addMicroOps(*instruction_, block);
    block.lastPc = pc;
    block.end = form.next;
    const bool stores = !form.memory.empty() && form.memory.back().writes;
    if (decoded.forms.emplace_back(std::move(form)).endsBlock || (stores && code.mayBeRewritten)) {
      break;
    }
  }
  block.count = block.instructions.size();
  block.unusual = block.abortsRtm || (block.exit == Exit::kRepeat && block.count == 1);
  return decoded;
}

}  // namespace sspsim::engine
