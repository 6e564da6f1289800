#include "engine/frontend/native/translator.h"

#include <algorithm>
#include <cstddef>

#include "engine/frontend/native/emitter.h"

namespace sspsim::engine {
namespace {

constexpr Register kRax = Register::kRax, kRdx = Register::kRdx, kRsi = Register::kRsi,
                   kRdi = Register::kRdi;
constexpr Assembler::Memory kFirstPointer = Assembler::inContext(offsetof(Context, firstPointer)),
                            kStoreAddress = Assembler::inContext(offsetof(Context, storeAddress));

Assembler::Memory helperAt(size_t offset) {
  return Assembler::inContext(offsetof(Context, helpers) + offset);
}

Assembler::Memory helperFor(size_t table, const MemoryUse& use) {
  constexpr size_t kAny = std::tuple_size_v<Helpers::BySize> - 1;
  const bool sized = use.shape == MemoryUse::Shape::kWhole && (use.size & (use.size - 1)) == 0;
  const size_t index = sized ? std::min<size_t>(__builtin_ctz(use.size), kAny) : kAny;
  return helperAt(table + index * sizeof(Helpers::Helper));
}

class Translator : Emitter {
 public:
  Translator(const Block& block, std::deque<Site>& sites)
      : Emitter(kRax), block_(block), sites_(sites) {}

  std::vector<uint8_t> run(const std::vector<Form>& forms) && {
    bool left = false;
    for (const Form& form : forms) {
      form_ = &form;
      left = translateForm();
    }
    if (!left) leaveFor(block_.end);
    for (const Recovery& recovery : recoveries_) {
      out_.landHere(recovery.marker);
      registers_ = recovery.registers;
      form_ = recovery.form;
      callSpecial();
    }
    return out_.code();
  }

 private:
  const Site* siteFor(size_t use, bool (*times)(Op)) {
    Site& site = sites_.emplace_back(
        Site{form_->pc, form_->next, Block::kNoUop, form_->kind, 0, form_->immediate});
    if (use >= form_->memory.size()) return &site;
    site.use = form_->memory[use];
    site.buffer = use;
    if (const Instruction* instruction = block_.instructionAt(form_->pc)) {
      for (uint16_t i = instruction->firstUop; i < instruction->endUop; ++i) {
        if (times(block_.uops[i].op)) site.uop = i;
      }
    }
    return &site;
  }

  // After writeBack, with the address in RSI.
  void call(Memory helper, const Site* site, bool changesRegisters = false) {
    out_.load(kRdi, Assembler::inContext(offsetof(Context, executor)));
    if (site != nullptr) out_.loadConstant(kRdx, reinterpret_cast<uint64_t>(site));
    out_.call(helper);
    registers_.noteCall(changesRegisters);
  }

  bool carryOut() override {
    callSpecial();
    moveStack();
    return false;
  }

  void callSpecial() {
    using Kind = Form::Kind;
    registers_.writeBack();
    if (!form_->memory.empty()) computeAddress(kRsi, form_->memory[0].address);
    const auto times =
        form_->kind == Kind::kFlush ? isFlush : (form_->kind == Kind::kPopFlags ? isLoad : isStore);
    call(helperAt(offsetof(Helpers, special)), siteFor(0, times), true);
  }

  // Leaves the address of the bytes in RAX.
  void open(size_t index) {
    const MemoryUse& use = form_->memory[index];
    registers_.writeBack();
    computeAddress(kRsi, use.address);
    if (use.writes) out_.store(kStoreAddress, kRsi);
    call(helperFor(offsetof(Helpers, open), use), siteFor(index, isLoad));
  }

  // For a store that needs no call before it.
  void pointAtBuffer(size_t index, Register pointer) {
    computeAddress(pointer, form_->memory[index].address);
    out_.store(kStoreAddress, pointer);
    out_.keepLastByte(pointer);
    Memory buffer =
        Assembler::inContext(offsetof(Context, buffers) + index * sizeof(Context::Buffer));
    buffer.index = pointer;
    out_.loadAddress(pointer, buffer);
  }

  void close() {
    if (form_->memory.empty() || !form_->memory.back().writes) return;
    registers_.writeBack();
    out_.load(kRsi, kStoreAddress);
    call(helperFor(offsetof(Helpers, close), form_->memory.back()),
         siteFor(form_->memory.size() - 1, isStore));
  }

  void execute() override {
    const std::vector<MemoryUse>& uses = form_->memory;
    for (size_t i = 0; i < uses.size(); ++i) {
      if (uses[i].reads || uses[i].checksFirst) {
        open(i);
        registers_.release(uses[i].pointer);
        out_.loadAddress(uses[i].pointer, {kRax});
      } else {
        pointAtBuffer(i, uses[i].pointer);
      }
      if (i + 1 < uses.size()) out_.store(kFirstPointer, uses[i].pointer);
    }
    if (uses.size() == 2) out_.load(uses[0].pointer, kFirstPointer);
    emitInstruction(form_->registers);
    close();
  }

  void prepareJump() override {
    const bool loads = !form_->memory.empty() && form_->memory[0].reads;
    if (loads) {
      open(0);
      out_.load(kRax, {kRax});
      out_.store(kJumpTarget, kRax);
    } else if (form_->target) {
      computeAddress(kRsi, {form_->target});
      out_.store(kJumpTarget, kRsi);
    }
    if (form_->kind == Form::Kind::kCall) {
      pointAtBuffer(form_->memory.size() - 1, kRsi);
      registers_.release(kRax);
      out_.loadConstant(kRax, form_->next);
      out_.store({kRsi}, kRax);
      close();
    }
  }

  void leaveFor(std::optional<uint64_t> target) override {
    registers_.writeBack();
    if (target) {
      out_.loadConstant(kRsi, *target);
    } else {
      out_.load(kRsi, kJumpTarget);
    }
    call(helperAt(offsetof(Helpers, enter)), nullptr);
    out_.put({0xff, 0xe0});  // jmp rax
  }

  const Block& block_;
  std::deque<Site>& sites_;
};

}  // namespace

std::vector<uint8_t> translate(const Decoder::Decoded& decoded, std::deque<Site>& sites) {
  return Translator(decoded.block, sites).run(decoded.forms);
}

}  // namespace sspsim::engine
