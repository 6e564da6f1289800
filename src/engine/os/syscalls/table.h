#pragma once

#include <functional>
#include <initializer_list>
#include <set>
#include <string>
#include <tuple>
#include <type_traits>
#include <unordered_map>

#include "engine/base/services.h"
#include "engine/isa/syscall_abi.h"
#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// Thrown for a use of a call that the simulated kernel lacks. It fails with ENOSYS, and the user is
// told once.
struct UnknownCall {
  std::string name;
};

// The handler of each system call, by number. A handler is a function, a lambda, or a member of a
// service. It is given what its parameters' types ask for, from left to right:
//   Thread&              the caller;
//   an integer           the call's next argument;
//   const std::string&   the guest's string at the call's next argument;
//   any other reference  that part of the system, from Services; or Services itself.
// It returns the call's result, or nothing for zero, and throws SyscallError to fail.
class SyscallTable {
 public:
  template <typename Function>
  void add(uint64_t number, Function function) {
    insert(number, Signature<Function>::adapt(function));
    Signature<Function>::addServices(services_);
  }
  template <typename Function>
  void add(std::initializer_list<uint64_t> numbers, Function function) {
    for (const uint64_t number : numbers) add(number, function);
  }

  // Returns the result, or a negated errno. It lets Interrupted pass.
  int64_t call(uint64_t number, const SyscallArguments& arguments, Thread& thread,
               Services& services) const;
  // Each that a handler names. A test holds that all of them exist.
  const std::set<std::type_index>& services() const { return services_; }

 private:
  template <typename Plain>
  static constexpr bool kIsService =
      !std::is_same_v<Plain, Thread> && !std::is_same_v<Plain, std::string> &&
      !std::is_integral_v<Plain>;

  class Call {
   public:
    Call(const SyscallArguments& arguments, Thread& thread, Services& services)
        : arguments_(arguments), thread_(thread), services_(services) {}

    template <typename Parameter>
    decltype(auto) next() {
      using Plain = std::decay_t<Parameter>;
      if constexpr (kIsService<Plain>) {
        static_assert(std::is_reference_v<Parameter>, "a handler takes a service by reference");
        return services_.get<Plain>();
      } else if constexpr (std::is_same_v<Plain, Thread>) {
        return (thread_);
      } else if constexpr (std::is_same_v<Plain, std::string>) {
        return thread_.memory().readString(arguments_.at(used_++));
      } else {
        return static_cast<Plain>(arguments_.at(used_++));
      }
    }

   private:
    const SyscallArguments& arguments_;
    Thread& thread_;
    Services& services_;
    size_t used_ = 0;
  };
  using Handler = std::function<int64_t(Call&)>;

  template <typename Result, typename... Parameters>
  struct Adapter {
    static void addServices([[maybe_unused]] std::set<std::type_index>& types) {
      ((kIsService<std::decay_t<Parameters>> ? void(types.insert(typeid(Parameters))) : void()),
       ...);
    }
    template <typename Function>
    static Handler adapt(Function function) {
      return [function]([[maybe_unused]] Call& call) -> int64_t {
        // The braces fix the order of evaluation.
        const std::tuple<decltype(call.next<Parameters>())...> values{call.next<Parameters>()...};
        if constexpr (std::is_void_v<Result>) {
          std::apply(function, values);
          return 0;
        } else {
          return static_cast<int64_t>(std::apply(function, values));
        }
      };
    }
  };
  // A lambda's is that of the function that it converts to.
  template <typename Lambda>
  struct Signature : Signature<decltype(+std::declval<Lambda>())> {};
  template <typename Result, typename... Parameters>
  struct Signature<Result (*)(Parameters...)> : Adapter<Result, Parameters...> {};
  template <typename Result, typename Service, typename... Parameters>
  struct Signature<Result (Service::*)(Parameters...)> : Adapter<Result, Service&, Parameters...> {
  };

  void insert(uint64_t number, Handler handler);

  std::unordered_map<uint64_t, Handler> handlers_;
  std::set<std::type_index> services_;
};

}  // namespace sspsim::engine
