// Binds the front end to its client at compile time, so that the access path has no indirect call.
// The file that defines the client includes this, and ends, outside any namespace, with
//
//   SSPSIM_BIND_FRONT_END(sspsim::engine::TheClient)
//
// The client's class is final, and defines enterBlock, load and store inline in that file.
#pragma once

#include "engine/frontend/unicorn/binding.h"
