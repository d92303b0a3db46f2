// The loops over tiles, and for each task a subroutine that fetches one tile while it computes the
// one before.
#pragma once

#include "transform/polyhedral/mapping.hpp"
#include "transform/polyhedral/plan.hpp"

namespace synth::transform::polyhedral {

int bytes_for(const Plan& plan);
/// As Mapping::add_routines.
std::function<void()> add_driver(const Tree& source, const Plan& plan, const Transfers& transfers,
                                 Node room, const Outside& outside);

}  // namespace synth::transform::polyhedral
