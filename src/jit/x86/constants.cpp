#include "jit/x86/features.hpp"
#include "jit/x86/passes.hpp"

namespace synth::jit::x86 {

void preload_constants(Function& function) {
  if (function.vector_size == 16) return;
  std::map<std::pair<Ref, u8>, Ref> copies;
  for (const Block& block : function.blocks) {
    for (std::size_t n = 0; block.loop >= 0 && n < block.code.size(); ++n) {
      const Ref ref = block.code[n];
      const Instr user = function[ref];
      if (!user.vector || (user.form != Form::primitive && user.form != Form::logic)) continue;
      const bool may_be_immediate = shift_instruction(user.op, user.lane) != 0;
      for (std::size_t i = 0; i < (may_be_immediate ? 1 : user.args.size()); ++i) {
        const Ref arg = user.args[i];
        if (arg == none || function[arg].form != Form::constant || !function[arg].vector) continue;
        const auto [copy, added] =
            copies.try_emplace({arg, user.size}, static_cast<Ref>(function.instrs.size()));
        if (added) {
          function.instrs.push_back(
              {.form = Form::copy, .vector = true, .args = {arg, none, none}, .size = user.size});
          function.blocks[0].code.push_back(copy->second);
        }
        function.instrs[ref].args[i] = copy->second;
      }
    }
  }
}

}  // namespace synth::jit::x86
