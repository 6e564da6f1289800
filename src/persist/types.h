// The units that every part of the simulator shares.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>

namespace sspsim {

using Cycle = uint64_t;
using CoreId = unsigned;
using Done = std::function<void()>;

constexpr unsigned kWordBytes = 8;
constexpr unsigned kLineBytes = 64;
constexpr unsigned kPageBytes = 4096;
constexpr unsigned kLineWords = kLineBytes / kWordBytes;
constexpr unsigned kPageLines = kPageBytes / kLineBytes;
constexpr unsigned kSuperpagePages = 512;
constexpr unsigned kMaxCores = 64;
constexpr Cycle kNever = ~Cycle{0};

// Page and Line count from the start of the logical heap: what the program sees. Frame and NvAddr
// count from the start of NVRAM: where a design chose to keep it.
enum class Page : uint64_t {};
enum class Line : uint64_t {};
enum class Frame : uint64_t {};
enum class NvAddr : uint64_t {};
constexpr Line kNoLine{~uint64_t{0}};

template <typename Enum>
constexpr uint64_t raw(Enum value) {
  return static_cast<uint64_t>(value);
}

constexpr Page pageOf(Line line) { return Page{raw(line) / kPageLines}; }
constexpr unsigned indexOf(Line line) { return raw(line) % kPageLines; }
constexpr uint64_t bitOf(Line line) { return uint64_t{1} << indexOf(line); }
// The first page of the 2 MiB that this one lies in.
constexpr Page superpageOf(Page page) {
  return Page{raw(page) / kSuperpagePages * kSuperpagePages};
}
constexpr Line lineOf(Page page, unsigned index) { return Line{raw(page) * kPageLines + index}; }
// The aligned unit of `lines` lines that holds this one, as a bitmap of its page.
constexpr uint64_t unitOf(Line line, unsigned lines) {
  return ~uint64_t{0} >> (kPageLines - lines) << (indexOf(line) / lines * lines);
}
constexpr Line lineAt(uint64_t heapOffset) { return Line{heapOffset / kLineBytes}; }

constexpr NvAddr operator+(NvAddr base, uint64_t bytes) { return NvAddr{raw(base) + bytes}; }
constexpr NvAddr addressOf(Frame frame, unsigned index) {
  return NvAddr{raw(frame) * kPageBytes + uint64_t{index} * kLineBytes};
}
constexpr Frame frameOf(NvAddr address) { return Frame{raw(address) / kPageBytes}; }
constexpr NvAddr lineStart(NvAddr address) { return NvAddr{raw(address) & ~uint64_t{63}}; }
constexpr unsigned wordOf(NvAddr address) { return raw(address) % kLineBytes / kWordBytes; }

constexpr uint64_t roundUp(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

// Eight words, because a word is what a power cut leaves whole.
using LineData = std::array<uint64_t, kLineWords>;

inline uint8_t* bytesOf(LineData& data) { return reinterpret_cast<uint8_t*>(data.data()); }
inline const uint8_t* bytesOf(const LineData& data) {
  return reinterpret_cast<const uint8_t*>(data.data());
}

template <typename Visit>
void forEachBit(uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<unsigned>(__builtin_ctzll(bits)));
}

// SplitMix64's finaliser.
constexpr uint64_t mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

// Tells a whole log record from a torn one. Zeroed memory does not pass for a record.
constexpr uint64_t kChecksumSeed = 0x9e3779b97f4a7c15;
inline uint64_t checksum(const uint64_t* words, size_t count, uint64_t sum = kChecksumSeed) {
  for (size_t i = 0; i < count; ++i) sum = mix(sum ^ words[i]) + kChecksumSeed;
  return sum;
}

}  // namespace sspsim
