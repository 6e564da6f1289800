#pragma once

#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

namespace sspsim::engine {

// Values on their way from a child process to its parent, which takes them in the same order.
class Message {
 public:
  Message() = default;
  explicit Message(std::string bytes) : bytes_(std::move(bytes)) {}

  const std::string& bytes() const { return bytes_; }

  // Each is plain data, or a string or a vector of that.
  template <typename... Values>
  Message& put(const Values&... values) {
    (putOne(values), ...);
    return *this;
  }
  template <typename... Values>
  void take(Values&... values) {
    (takeOne(values), ...);
  }

 private:
  template <typename Value>
  void putOne(const Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      static_assert(std::is_trivially_copyable_v<typename Value::value_type>);
      putOne(value.size());
      bytes_.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    }
  }
  template <typename Value>
  void takeOne(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      taken_ += bytes_.copy(reinterpret_cast<char*>(&value), sizeof value, taken_);
    } else {
      size_t count = 0;
      takeOne(count);
      value.resize(count);
      taken_ += bytes_.copy(reinterpret_cast<char*>(value.data()), count * sizeof value[0], taken_);
    }
  }

  std::string bytes_;
  size_t taken_ = 0;
};

}  // namespace sspsim::engine
