// A minimal unit-test harness. Its macros are spelt as doctest's, which no wheel provides.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

// Both follow from the way in which CHECK takes a comparison apart.
#pragma GCC diagnostic ignored "-Wparentheses"
#pragma GCC diagnostic ignored "-Wsign-compare"

namespace harness {

// Not a std::exception, so that the code under test does not swallow it.
struct Abandon {};

inline std::multimap<std::string, void (*)()>& Cases() {
  static std::multimap<std::string, void (*)()> cases;
  return cases;
}

template <typename Value, typename = void>
constexpr bool kIsRange = false;
template <typename Value>
constexpr bool kIsRange<Value, std::void_t<decltype(std::begin(std::declval<Value&>()))>> = true;

template <typename First, typename Second>
std::string Show(const std::pair<First, Second>& pair);
template <typename Value>
std::string Show(const std::optional<Value>& optional);

// A type that it cannot show fails to compile; compare its members instead.
template <typename Value>
std::string Show(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return std::to_string(static_cast<std::underlying_type_t<Value>>(value));
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return std::to_string(value);
  } else if constexpr (std::is_null_pointer_v<Value>) {
    return "null";
  } else if constexpr (std::is_convertible_v<Value, std::string>) {
    return '"' + std::string(value) + '"';
  } else if constexpr (kIsRange<const Value>) {
    std::string text;
    for (const auto& element : value) text += (text.empty() ? "" : ", ") + Show(element);
    return "{" + text + "}";
  } else {
    return value != nullptr ? "a pointer" : "null";
  }
}
template <typename First, typename Second>
std::string Show(const std::pair<First, Second>& pair) {
  return "(" + Show(pair.first) + ", " + Show(pair.second) + ")";
}
template <typename Value>
std::string Show(const std::optional<Value>& optional) {
  return optional ? Show(*optional) : "nothing";
}

// It is no bool, so `CHECK(a == b && c)` fails to compile: write two checks.
struct Verdict {
  bool passed;
  std::string values;  // Of a comparison that failed.
};

// `Capture{} <= a == b` groups as `(Capture{} <= a) == b`, which gives a check both operands.
template <typename Left>
struct Operand {
#define HARNESS_COMPARISON(op)                              \
  template <typename Right>                                 \
  Verdict operator op(const Right& right) const {           \
    if (left op right) return {true, ""};                   \
    return {false, Show(left) + " " #op " " + Show(right)}; \
  }
  HARNESS_COMPARISON(==)
  HARNESS_COMPARISON(!=)
  HARNESS_COMPARISON(<)
  HARNESS_COMPARISON(<=)
  HARNESS_COMPARISON(>)
  HARNESS_COMPARISON(>=)
#undef HARNESS_COMPARISON
  operator Verdict() const { return {static_cast<bool>(left), ""}; }

  const Left& left;
};
struct Capture {
  template <typename Left>
  Operand<Left> operator<=(const Left& left) const {
    return {left};
  }
};

// Records a failure of the running case unless it passed. Returns whether it did.
bool Check(const Verdict& verdict, const char* expression, const char* file, int line);

template <typename Exception, typename Body>
bool Throws(Body body) {
  try {
    body();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

}  // namespace harness

#define HARNESS_JOIN(a, b) a##b
#define HARNESS_CASE(name, line)                                \
  static void HARNESS_JOIN(Case, line)();                       \
  static const auto HARNESS_JOIN(registered, line) =            \
      harness::Cases().emplace(name, HARNESS_JOIN(Case, line)); \
  static void HARNESS_JOIN(Case, line)()

#define TEST_CASE(name) HARNESS_CASE(name, __LINE__)
#define CHECK(...) \
  harness::Check(harness::Capture{} <= __VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_FALSE(...) CHECK(!(__VA_ARGS__))
#define REQUIRE(...) (CHECK(__VA_ARGS__) ? void() : throw harness::Abandon())
#define CHECK_THROWS_AS(expression, type) CHECK(harness::Throws<type>([&] { (void)(expression); }))
#define CHECK_THROWS(...) CHECK_THROWS_AS((__VA_ARGS__), std::exception)
