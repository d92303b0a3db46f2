// All of synth.
#pragma once

#include "synth/isa/ppc.hpp"
#include "synth/isa/spu.hpp"
#include "synth/kernel/atomics.hpp"
#include "synth/kernel/channels.hpp"
#include "synth/kernel/dma.hpp"
#include "synth/kernel/files.hpp"
#include "synth/kernel/iterators.hpp"
#include "synth/kernel/operators.hpp"
#include "synth/kernel/peers.hpp"
#include "synth/kernel/subroutines.hpp"
#include "synth/kernel/variables.hpp"
#include "synth/runtime/debugger.hpp"
#include "synth/runtime/group.hpp"
#include "synth/runtime/processor.hpp"
