// Binds the front end to its client at compile time, so that the access path has no virtual call.
// The file that defines the client includes this. The client's class is final, and defines
// allowance, enterBlock, load and store inline in that file.
#pragma once

#include "engine/frontend/native/native_executor.h"

namespace sspsim::engine {

template <typename Client>
std::unique_ptr<Executor> FrontEnd::makeExecutor(Client& client) {
  return std::make_unique<NativeExecutor>(*shared_, client, NativeExecutor::helpersFor<Client>());
}

}  // namespace sspsim::engine
