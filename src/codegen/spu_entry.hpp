// The start-up code that makes a generated SPU kernel a whole program.
#pragma once

#include "object/program.hpp"

namespace synth::codegen {

/// Appends an entry that sets up the stack and fetches the kernel's arguments from `argp`, where
/// each has a quadword that is the image of its register.
object::Program with_spu_entry(object::Program program);

}  // namespace synth::codegen
