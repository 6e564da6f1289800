#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "engine/os/threads/run_loop.h"
#include "persist/line_store.h"

namespace sspsim::engine {

using PageData = LineStore::PageData;

// The algorithms, which the engine takes from a library: HKDF-SHA256, AES-XTS and HMAC-SHA256.
class Cipher {
 public:
  virtual ~Cipher() = default;
  virtual std::string derive(std::string_view secret, std::string_view salt, size_t length) = 0;
  virtual std::string xts(std::string_view key, uint64_t page, std::string_view data,
                          bool encrypt) = 0;
  virtual std::string mac(std::string_view key, std::string_view data) = 0;

  // The one that every simulation uses.
  static std::unique_ptr<Cipher>& installed();
};

// All that one object's key and salt give. Using them takes no simulated time.
class Keys {
 public:
  using Tag = std::array<uint64_t, 4>;
  // Words that only the key's holder can write, and that no flipped bit turns into each other.
  struct Tokens {
    std::array<uint64_t, 3> permissions;  // By their value, less one.
    uint64_t plainSession, cipherSession;
  };

  Keys(RunLoop& runLoop, const std::string& secret, const std::array<uint64_t, 2>& salt);

  PageData encrypt(uint64_t page, const PageData& plain) const { return xts(page, plain, true); }
  PageData decrypt(uint64_t page, const PageData& cipher) const { return xts(page, cipher, false); }
  // The MAC of a page's number, followed by the bytes.
  Tag tag(uint64_t page, const void* bytes, size_t size) const;
  const Tokens& tokens() const { return derived_.tokens; }

 private:
  PageData xts(uint64_t page, const PageData& data, bool encrypt) const;

  RunLoop& runLoop_;
  struct {
    std::array<char, 64> xts;
    std::array<char, 32> mac;
    Tokens tokens;
  } derived_{};
};

}  // namespace sspsim::engine
