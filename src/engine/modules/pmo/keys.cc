#include "engine/modules/pmo/keys.h"

#include "persist/errors.h"

namespace sspsim::engine {
namespace {

template <typename Value>
std::string_view viewOf(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The library is Python's, which must not run on a fiber's stack.
template <typename Value, typename Compute>
void computeOnHost(RunLoop& runLoop, Value& answer, Compute compute) {
  runLoop.onHostStack([&] {
    if (!Cipher::installed()) throw RunFailed("this build of the engine has no cipher");
    const std::string bytes = compute(*Cipher::installed());
    if (bytes.size() != sizeof answer) throw RunFailed("the cipher's answer has the wrong size");
    std::memcpy(&answer, bytes.data(), sizeof answer);
  });
}

}  // namespace

std::unique_ptr<Cipher>& Cipher::installed() {
  static std::unique_ptr<Cipher> cipher;
  return cipher;
}

Keys::Keys(RunLoop& runLoop, const std::string& secret, const std::array<uint64_t, 2>& salt)
    : runLoop_(runLoop) {
  computeOnHost(runLoop, derived_, [&](Cipher& cipher) {
    return cipher.derive(secret, viewOf(salt), sizeof derived_);
  });
}

PageData Keys::xts(uint64_t page, const PageData& data, bool encrypt) const {
  PageData result;
  computeOnHost(runLoop_, result, [&](Cipher& cipher) {
    return cipher.xts(viewOf(derived_.xts), page, viewOf(data), encrypt);
  });
  return result;
}

Keys::Tag Keys::tag(uint64_t page, const void* bytes, size_t size) const {
  std::string message(viewOf(page));
  message += std::string_view(static_cast<const char*>(bytes), size);
  Tag result;
  computeOnHost(runLoop_, result,
                [&](Cipher& cipher) { return cipher.mac(viewOf(derived_.mac), message); });
  return result;
}

}  // namespace sspsim::engine
