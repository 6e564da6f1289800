// The guest's sources of random bytes. They follow sim.seed, so that runs are deterministic.
#pragma once

#include <algorithm>
#include <string>

#include "engine/os/files/dax.h"

namespace sspsim::engine {

class RandomDevice {
 public:
  RandomDevice(const Dax& dax, uint64_t seed) : dax_(dax), forCalls_(seed), forFiles_(mix(seed)) {}

  uint64_t getrandom(Thread& thread, uint64_t buffer, uint64_t size) {
    for (uint64_t done = 0; done < size; done += kWordBytes) {
      const uint64_t word = next(forCalls_);
      thread.memory().copyOut(buffer + done, &word, std::min<uint64_t>(kWordBytes, size - done));
    }
    return size;
  }
  // The DAX folder's state goes in too, so that pools made by successive runs get different UUIDs.
  std::string bytesForFile(size_t size) {
    for (const Dax::Handle& file : dax_.list()) forFiles_ = mix(forFiles_ ^ file->state);
    std::string bytes(size, 0);
    for (char& byte : bytes) byte = static_cast<char>(next(forFiles_));
    return bytes;
  }
  std::string uuid() {
    std::string text = "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx\n";
    const std::string bytes = bytesForFile(text.size());
    for (size_t i = 0; i < text.size(); ++i) {
      if (text[i] == 'x') text[i] = "0123456789abcdef"[bytes[i] & 0xf];
    }
    return text;
  }

 private:
  static uint64_t next(uint64_t& state) { return mix(state += kChecksumSeed); }

  const Dax& dax_;
  uint64_t forCalls_, forFiles_;
};

}  // namespace sspsim::engine
