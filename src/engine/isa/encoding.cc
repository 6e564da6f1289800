#include "engine/isa/encoding.h"

#include <algorithm>
#include <string_view>

#include "persist/types.h"

namespace sspsim::engine {
namespace {

constexpr std::string_view kLegacyPrefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
constexpr uint8_t kRexB = 1, kRexX = 2, kRexR = 4;
constexpr uint8_t kVex3 = 0xc4, kVex2 = 0xc5, kVexShift = 5;  // VEX has REX's bits, inverted.
constexpr uint8_t kRspNumber = raw(Register::kRsp), kHasSib = 4, kNoBase = 5;

// The ModRM byte of a memory operand, with its SIB byte and its displacement.
size_t addressLength(const std::vector<uint8_t>& operands) {
  const unsigned mode = operands[0] >> 6;
  const bool sib = (operands[0] & 7) == kHasSib;
  const bool absolute = mode == 0 && (operands[sib ? 1 : 0] & 7) == kNoBase;
  return (sib ? 2 : 1) + (mode == 2 || absolute ? 4 : mode);
}

}  // namespace

Encoding::Encoding(const uint8_t* bytes, size_t size) {
  const uint8_t* const end = bytes + size;
  // A REX prefix counts only just before the opcode.
  for (;; ++bytes) {
    if (*bytes >> 4 == 4) {
      rex_ = *bytes;
    } else if (kLegacyPrefixes.find(static_cast<char>(*bytes)) != std::string_view::npos) {
      prefixes_.push_back(*bytes);
      rex_ = 0;
    } else {
      break;
    }
  }
  const auto take = [&](std::vector<uint8_t>& field, ptrdiff_t count) {
    field.assign(bytes, bytes + std::min(count, end - bytes));
    bytes += field.size();
  };
  if (*bytes == kVex3 || *bytes == kVex2) take(vex_, *bytes == kVex3 ? 3 : 2);
  const bool escapes = !isVex() && bytes[0] == 0x0f;
  take(opcode_, !escapes ? 1 : (bytes[1] == 0x38 || bytes[1] == 0x3a ? 3 : 2));
  take(operands_, end - bytes);
}

std::vector<uint8_t> Encoding::bytes() const {
  std::vector<uint8_t> all = prefixes_;
  if (rex_ != 0) all.push_back(rex_);
  for (const auto* field : {&vex_, &opcode_, &operands_}) {
    all.insert(all.end(), field->begin(), field->end());
  }
  return all;
}

bool Encoding::hasPrefix(uint8_t prefix) const {
  return std::find(prefixes_.begin(), prefixes_.end(), prefix) != prefixes_.end();
}

uint32_t Encoding::opcode() const {
  uint32_t value = isVex() ? kVex3 : 0;
  for (const uint8_t byte : opcode_) value = value << 8 | byte;
  return value;
}

uint16_t Encoding::operandBytes() const {
  if (opcode_.back() % 2 == 0) return 1;
  return (rex_ & kRexW) != 0 ? kWordBytes : (is16Bit() ? 2 : 4);
}

uint8_t Encoding::lastOf(uint8_t one, uint8_t other) const {
  const auto found = std::find_if(prefixes_.rbegin(), prefixes_.rend(),
                                  [&](uint8_t prefix) { return prefix == one || prefix == other; });
  return found != prefixes_.rend() ? *found : 0;
}

std::optional<Register> Encoding::segment() const {
  const uint8_t prefix = lastOf(0x64, 0x65);
  if (prefix == 0) return std::nullopt;
  return prefix == 0x64 ? Register::kFsBase : Register::kGsBase;
}

void Encoding::dropPrefixes(std::initializer_list<uint8_t> prefixes) {
  for (const uint8_t prefix : prefixes) {
    prefixes_.erase(std::remove(prefixes_.begin(), prefixes_.end(), prefix), prefixes_.end());
  }
}

void Encoding::addressBy(Register pointer, bool gathers) {
  // The moves between the accumulator and an absolute address have no ModRM byte.
  if (opcode() >> 2 == 0xa0 >> 2) {
    opcode_[0] = 0x88 | ((opcode_[0] & 3) ^ 2);
    operands_ = {0};
    rex_ &= ~kRexR;
  }
  constexpr uint8_t kByteDisplacement = 0x40, kMiddleField = 0x38;
  const auto modrm = static_cast<uint8_t>(kByteDisplacement | (operands_[0] & kMiddleField));
  std::vector<uint8_t> address{static_cast<uint8_t>(modrm | (gathers ? kHasSib : raw(pointer))), 0};
  if (gathers) address.insert(address.begin() + 1, (operands_[1] & kMiddleField) | raw(pointer));
  operands_.erase(operands_.begin(),
                  operands_.begin() + static_cast<ptrdiff_t>(addressLength(operands_)));
  operands_.insert(operands_.begin(), address.begin(), address.end());

  const uint8_t extensions = kRexB | (gathers ? 0 : kRexX);
  rex_ &= ~extensions;
  if (vex_.size() == 3) vex_[1] |= extensions << kVexShift;
}

std::vector<Encoding> Encoding::renamingsOfRsp(Register other) const {
  std::vector<Encoding> copies;
  const auto rename = [&](std::vector<uint8_t> Encoding::* field, size_t at, unsigned shift,
                          uint8_t inverted) {
    if (at >= (this->*field).size()) return;
    if ((((this->*field)[at] >> shift & 7) ^ inverted) != kRspNumber) return;
    (copies.emplace_back(*this).*field)[at] ^= (kRspNumber ^ raw(other)) << shift;
  };
  rename(&Encoding::operands_, 0, 0, 0);
  rename(&Encoding::operands_, 0, 3, 0);
  rename(&Encoding::opcode_, opcode_.size() - 1, 0, 0);
  rename(&Encoding::vex_, vex_.size() - 1, 3, 7);
  return copies;
}

}  // namespace sspsim::engine
