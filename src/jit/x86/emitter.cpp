#include "jit/x86/emitter.hpp"

#include <xmmintrin.h>

#include <algorithm>
#include <cstddef>
#include <deque>

#include "jit/x86/features.hpp"
#include "jit/x86/operands.hpp"

namespace synth::jit::x86 {
namespace {

using asmjit::Label;
using asmjit::Operand;
namespace Inst = ax::Inst;
using machine::State;

class Emitter {
 public:
  Emitter(ax::Assembler& a, const Function& f, const host::Links& links, const void* call_helper)
      : a_(a),
        f_(f),
        o_(a, f),
        links_(links),
        call_helper_(call_helper),
        saved_flags_(ax::dword_ptr(ax::rsp, o_.spill_size())),
        frame_size_((o_.spill_size() + 16 + line_size - 1) & -line_size) {
    for (std::size_t i = 0; i < f.blocks.size(); ++i) labels_.push_back(a.newLabel());
  }

  void run() {
    a_.sub(ax::rsp, frame_size_);
    if (f_.hides_float_flags) a_.vstmxcsr(saved_flags_);
    for (int b = 0; b < static_cast<int>(f_.blocks.size()); ++b) emit_block(b);
    for (; !cold_.empty(); cold_.pop_front()) cold_.front()();
    emit_leaving();
    o_.emit_pool();
  }

 private:
  struct Move {
    Operand to;
    Operand from;
    bool vector;
  };

  void bind(const Label& label) {
    a_.bind(label);
    o_.forget_flags();
  }

  /// Code that goes after all the blocks.
  Label out_of_line(std::function<void()> emit) {
    const Label label = a_.newLabel();
    cold_.emplace_back([this, label, emit = std::move(emit)] {
      bind(label);
      emit();
    });
    return label;
  }

  void emit_block(int index) {
    const Block& block = f_.blocks[index];
    if (block.loop_head) a_.align(asmjit::AlignMode::kCode, 32);
    bind(labels_[index]);
    emit_list(block.code);
    const Edge* near = &block.next;
    if (block.condition) {
      ax::CondCode code = o_.test(*block.condition);
      const Edge* far = &block.taken;
      const bool loops_with_moves = far->block >= 0 && far->block <= index && !moves(*far).empty();
      if (far->block == index + 1 || loops_with_moves) {
        std::swap(near, far);
        code = ax::negateCond(code);
      }
      o_.keeping_flags([&] { a_.j(code, label_for(*far)); });
    }
    emit_edge(*near, index + 1);
  }

  Label label_for(const Edge& edge) {
    if (edge.block >= 0 && edge.writes.empty() && moves(edge).empty()) return labels_[edge.block];
    return out_of_line([this, &edge] { emit_edge(edge, -1); });
  }

  std::vector<Move> moves(const Edge& edge) {
    std::vector<Move> result;
    for (std::size_t i = 0; i < edge.args.size(); ++i) {
      const Ref parameter = f_.blocks[edge.block].parameters[i];
      const Move move{o_.source(parameter), o_.source_or_immediate(edge.args[i]),
                      f_[parameter].vector};
      if (move.to != move.from) result.push_back(move);
    }
    return result;
  }

  /// As if all at once. A spill slot can hold a scalar before the edge and a vector after it.
  void emit_moves(std::vector<Move> pending) {
    const auto same_place = [](const Operand& x, const Operand& y) {
      if (x.isReg() && y.isReg())
        return x.id() == y.id() && x.as<ax::Reg>().isVec() == y.as<ax::Reg>().isVec();
      if (!x.isMem() || !y.isMem()) return false;
      return !y.as<ax::Mem>().hasBaseLabel() && y.as<ax::Mem>().baseId() == ax::rsp.id() &&
             x.as<ax::Mem>().offset() == y.as<ax::Mem>().offset();
    };
    while (!pending.empty()) {
      const auto reader = [&](const Move& move) {
        return std::ranges::find_if(
            pending, [&](const Move& other) { return same_place(move.to, other.from); });
      };
      auto ready = std::ranges::find_if(
          pending, [&](const Move& move) { return reader(move) == pending.end(); });
      if (ready == pending.end()) {
        // Only cycles are left. Lifting one value out opens its cycle.
        Move& move = pending.front();
        const Operand spare =
            move.vector ? Operand(sized(vector_scratch, bytes_of(move.to))) : Operand(scratch);
        o_.move(spare, std::exchange(move.from, spare), move.vector);
        continue;
      }
      o_.move(ready->to, ready->from, ready->vector);
      pending.erase(ready);
    }
  }

  void emit_edge(const Edge& edge, int following) {
    emit_list(edge.code);
    for (const Write& write : edge.writes) emit_set(write.slot, write.value);
    if (edge.block < 0) {
      o_.move(scratch2, edge.pc);
      if (edge.cost >= 0) return emit_link(edge.cost, &f_[edge.pc]);
      if (edge.rung >= 0) a_.mov(ax::eax, edge.rung);
      a_.jmp(edge.rung >= 0   ? leave_to_rung_
             : edge.interpret ? leave_to_interpret_
                              : leave_to_link_);
      return;
    }
    emit_moves(moves(edge));
    if (edge.block != following) a_.jmp(labels_[edge.block]);
  }

  void close_frame(int cost) {
    if (f_.vector_size > 16) a_.vzeroupper();
    if (has_streams_) a_.sfence();
    if (f_.hides_float_flags) a_.vldmxcsr(saved_flags_);
    a_.add(ax::rsp, frame_size_);
    a_.sub(slot_memory(slot_of(machine::slot::budget)), cost);
  }

  /// Jumps to the code that `entry` points at, if there is any.
  void jump_through(const ax::Mem& entry, const Label& otherwise) {
    a_.mov(ax::rcx, entry);
    a_.test(ax::rcx, ax::rcx);
    a_.jz(otherwise);
    a_.jmp(ax::rcx);
  }

  /// Goes on at the guest pc in rdx, which `pc` may know. Each link is predicted on its own.
  void emit_link(int cost, const Instr* pc = nullptr) {
    close_frame(cost);
    a_.jle(unlinked_);
    const auto table = reinterpret_cast<u64>(links_.entries);
    if (pc != nullptr && pc->form == Form::constant && pc->scalar() - links_.base < links_.size) {
      a_.mov(ax::rcx, table + 2 * (pc->scalar() - links_.base));
      return jump_through(ax::ptr(ax::rcx), unlinked_);
    }
    a_.mov(ax::rax, 0 - links_.base);
    a_.add(ax::rax, ax::rdx);
    a_.cmp(ax::rax, links_.size);
    a_.jae(unlinked_);
    a_.mov(ax::rcx, table);
    jump_through(ax::ptr(ax::rcx, ax::rax, 1), unlinked_);
  }

  /// The shared ends of the exits, which bring the guest pc in rdx.
  void emit_leaving() {
    const Label done = a_.newLabel();
    if (links_.rungs != nullptr) {
      a_.bind(leave_to_rung_);
      close_frame(f_.guest_length);
      a_.mov(ax::rcx, links_.rungs);
      jump_through(ax::ptr(ax::rcx, ax::rax, 3), done);
    }
    a_.bind(leave_to_link_);
    emit_link(f_.guest_length);
    a_.bind(leave_to_interpret_);
    close_frame(f_.guest_length);
    a_.mov(ax::eax, interpret_next);
    a_.jmp(done);
    a_.bind(unlinked_);
    a_.mov(ax::eax, link_next);
    a_.bind(done);
    a_.mov(state_field(offsetof(State, pc), 8), ax::rdx);
    a_.ret();
  }

  void emit_list(const std::vector<Ref>& list) {
    for (const Ref ref : list) {
      const Instr& instr = f_[ref];
      switch (instr.form) {
        case Form::logic:
        case Form::word_product:
        case Form::primitive: (instr.vector ? emit_vector : emit_scalar)(a_, o_, f_, ref); break;
        case Form::copy: o_.move(o_.source(ref), instr.args[0]); break;
        case Form::get: o_.keeping_flags([&] { emit_get(ref); }); break;
        case Form::set: emit_set(instr.number, instr.args[0]); break;
        case Form::read_fpscr: o_.finish(ref, state_field(offsetof(State, fpscr), 16)); break;
        case Form::set_rounding:
          a_.mov(new_mode_, _MM_MASK_MASK | (instr.number != 0 ? _MM_ROUND_TOWARD_ZERO : 0));
          a_.vldmxcsr(new_mode_);
          break;
        case Form::float_alarms: emit_float_alarms(ref); break;
        case Form::table_load:
        case Form::load: emit_load(ref); break;
        case Form::broadcast: emit_broadcast(ref); break;
        case Form::store: emit_store(instr); break;
        case Form::stream:
          a_.vmovntps(address(instr), o_.in_register(instr.args[2], vector_scratch));
          break;
        case Form::masked_store: emit_masked_store(instr); break;
        case Form::prefetch: a_.prefetcht0(address(instr)); break;
        case Form::call: emit_call(ref); break;
        case Form::repair:
        case Form::detour: emit_repair(ref); break;
        case Form::exit_if:
          a_.j(o_.test({instr.op, instr.lane, instr.args[0], instr.args[1]}),
               label_for(f_.exits[instr.number]));
          break;
        case Form::spread:
        case Form::part:
        case Form::with_part:
        case Form::slide: emit_rearrangement(a_, o_, f_, ref); break;
        case Form::resize: emit_resize(ref); break;
        case Form::choose:
        case Form::guest_float:
        case Form::constant:
        case Form::parameter: break;
      }
    }
  }

  /// A flag is read as a byte, since a wider load would wait for a byte that has just been stored.
  void emit_get(Ref ref) {
    ax::Mem from = slot_memory(f_[ref].number);
    if (!holds_flag(f_[ref].number) || o_.source(ref) == from) return o_.finish(ref, from);
    from.setSize(1);
    a_.movzx(o_.target(ref).r32(), from);
    o_.finish(ref, o_.target(ref));
  }

  void emit_set(Slot slot, Ref value) {
    ax::Mem to = slot_memory(slot);
    if (!f_[value].folded || f_[value].form != Form::primitive)
      return o_.keeping_flags([&] { o_.move(to, value); });
    to.setSize(1);
    const ax::CondCode holds = o_.test(value);
    o_.keeping_flags([&] { a_.set(holds, to); });
  }

  void emit_float_alarms(Ref ref) {
    o_.move(scratch, f_[ref].args[0]);
    a_.imul(scratch, scratch, _MM_EXCEPT_INEXACT);
    a_.or_(scratch, _MM_EXCEPT_MASK & ~_MM_EXCEPT_INEXACT);
    a_.vstmxcsr(new_mode_);
    a_.and_(scratch.r32(), new_mode_);
    o_.finish(ref, scratch);
  }

  void emit_broadcast(Ref ref) {
    ax::Mem from = address(f_[ref]);
    from.setSize(prim::size_of(f_[ref].lane));
    a_.emit(broadcast_instruction(f_[ref].lane), o_.vector_target(ref), from);
    o_.finish(ref, o_.vector_target(ref));
  }

  void emit_resize(Ref ref) {
    const Instr& source = f_[f_[ref].args[0]];
    if (!source.folded || source.form != Form::load) return emit_rearrangement(a_, o_, f_, ref);
    a_.emit(resize_instruction(f_[ref].lane, f_[ref].number), o_.vector_target(ref),
            address(source));
    o_.finish(ref, o_.vector_target(ref));
  }

  /// Leaves the second scratch register free.
  ax::Mem address(const Instr& instr) {
    const unsigned size = instr.vector ? instr.size : prim::size_of(instr.lane);
    const bool is_scaled =
        instr.args[1] != none && f_[instr.args[1]].folded && f_[instr.args[1]].is(Op::shl);
    const Ref counted = is_scaled ? f_[instr.args[1]].args[0] : instr.args[1];
    const u32 shift = is_scaled ? f_[f_[instr.args[1]].args[1]].scalar() : 0;
    const ax::Gp base = o_.in_register(instr.args[0], scratch);
    const Operand index = counted == none ? asmjit::Imm(0) : o_.source_or_immediate(counted);
    if (index.isReg()) return ax::ptr(base, index.as<ax::Gp>(), shift, instr.number, size);
    if (index == asmjit::Imm(0)) return ax::ptr(base, instr.number, size);
    o_.move(scratch2, index, false);
    a_.lea(scratch, ax::ptr(base, scratch2, shift));
    return ax::ptr(scratch, instr.number, size);
  }

  void emit_load(Ref ref) {
    const ax::Mem from = address(f_[ref]);
    if (f_[ref].vector && from.size() < 16) {
      a_.emit(from.size() == 8 ? Inst::kIdVmovq : Inst::kIdVmovd, o_.vector_target(ref), from);
      return o_.finish(ref, o_.vector_target(ref));
    }
    if (from.size() >= 8) return o_.finish(ref, from);
    a_.emit(from.size() == 4 ? Inst::kIdMov : Inst::kIdMovzx, o_.target(ref).r32(), from);
    o_.finish(ref, o_.target(ref));
  }

  void emit_store(const Instr& instr) {
    const ax::Mem to = address(instr);
    const Instr& data = f_[instr.args[2]];
    const bool is_lane = data.folded && data.is(Op::extract);
    if ((instr.vector && to.size() < 16) || is_lane) {
      a_.emit(to.size() == 8 ? Inst::kIdVmovq : Inst::kIdVmovd, to,
              o_.in_register(is_lane ? data.args[0] : instr.args[2], vector_scratch).xmm());
      return;
    }
    if (to.size() >= 8) return o_.move(to, instr.args[2]);
    const ax::Gp value = o_.in_register(instr.args[2], scratch2);
    a_.mov(to, to.size() == 4 ? value.r32() : to.size() == 2 ? ax::Gp(value.r16()) : value.r8());
  }

  void emit_masked_store(const Instr& instr) {
    constexpr std::array to_mask{Inst::kIdVpmovb2m, Inst::kIdVpmovw2m, Inst::kIdVpmovd2m,
                                 Inst::kIdVpmovq2m};
    constexpr std::array moves{Inst::kIdVmovdqu8, Inst::kIdVmovdqu16, Inst::kIdVmovdqu32,
                               Inst::kIdVmovdqu64};
    const ax::Mem to = ax::ptr(o_.in_register(instr.args[0], scratch), instr.number, instr.size);
    const ax::Vec mask = o_.in_register(instr.args[1], vector_scratch, instr.size);
    const ax::Vec data = o_.in_register(instr.args[2], vector_scratch2, instr.size);
    if (!o_.is_evex()) return void(a_.emit(Inst::kIdVpmaskmovd, to, mask, data));
    a_.emit(to_mask[static_cast<int>(instr.lane)], ax::k1, mask);
    a_.k(ax::k1).emit(moves[static_cast<int>(instr.lane)], to, data);
  }

  void emit_call(Ref ref) {
    const Instr& instr = f_[ref];
    for (int i = 0; i < 3; ++i) o_.move(ax::xmm(vector_registers + i), instr.args[i]);
    a_.mov(ax::rax, reinterpret_cast<u64>(instr.helper));
    a_.mov(ax::edx, instr.number);
    a_.call(asmjit::Imm(call_helper_));
    o_.finish(ref, vector_scratch);
  }

  void emit_repair(Ref ref) {
    const Instr& instr = f_[ref];
    const Label done = a_.newLabel();
    ax::CondCode is_rare = ax::CondCode::kNZ;
    if (instr.form == Form::detour) {
      is_rare = o_.test(f_.detours.at(instr.number));
    } else if (instr.alarm != Alarm::any) {
      a_.emit(Inst::kIdVptest, o_.in_register(instr.args[0], vector_scratch),
              o_.source(instr.args[1]));
      is_rare = instr.alarm == Alarm::all ? ax::CondCode::kC : ax::CondCode::kBE;
    } else {
      const ax::Vec mask = o_.in_register(instr.args[1], vector_scratch);
      a_.vptest(mask, mask);
    }
    a_.j(is_rare, out_of_line([this, ref, done] {
           emit_list(f_.cold[f_[ref].number]);
           o_.move(o_.source(ref), f_[ref].args[2]);
           a_.jmp(done);
         }));
    o_.move(o_.source(ref), instr.args[0]);
    bind(done);
  }

  ax::Assembler& a_;
  const Function& f_;
  Operands o_;
  const host::Links& links_;
  const void* call_helper_;
  ax::Mem saved_flags_;
  ax::Mem new_mode_ = saved_flags_.cloneAdjusted(4);
  int frame_size_;
  std::vector<Label> labels_;
  Label leave_to_link_ = a_.newLabel();
  Label leave_to_interpret_ = a_.newLabel();
  Label leave_to_rung_ = a_.newLabel();
  Label unlinked_ = a_.newLabel();
  bool has_streams_ = std::ranges::count(f_.instrs, Form::stream, &Instr::form) != 0;
  std::deque<std::function<void()>> cold_;
};

}  // namespace

void emit_function(ax::Assembler& a, const Function& function, const host::Links& links,
                   const void* call_helper) {
  Emitter(a, function, links, call_helper).run();
}

}  // namespace synth::jit::x86
