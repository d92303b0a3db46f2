// top: lwz x,0(p)         addi p,p,-4
//      ...           ->   top: lwzu x,4(p)
//      addi p,p,4              ...
//      bdnz top                bdnz top; addi p,p,4
#include "codegen/update_forms.hpp"

#include <algorithm>

#include "synth/isa/ppc.hpp"

namespace synth::codegen {
namespace {

using isa::PpcRow;

bool is_row(const Item& item, PpcRow row) {
  return !item.raw && item.instruction &&
         item.instruction->row().index() == static_cast<std::size_t>(row);
}

const isa::Row* update_form(const Item& item) {
  using enum PpcRow;
  constexpr std::array forms{
      std::pair{lbz, lbzu},  std::pair{lhz, lhzu},         std::pair{lha, lhau},
      std::pair{lwz, lwzu},  std::pair{ld, ldu},           std::pair{lfs, lfsu},
      std::pair{lfd, lfdu},  std::pair{stb, stbu},         std::pair{sth, sthu},
      std::pair{stw, stwu},  std::pair{PpcRow::std, stdu}, std::pair{stfs, stfsu},
      std::pair{stfd, stfdu}};
  for (const auto& [plain, updating] : forms) {
    if (is_row(item, plain)) return &isa::row_at(Isa::ppc, static_cast<int>(updating));
  }
  return nullptr;
}

Reg symbol_of(const Instruction& instruction, std::size_t operand) {
  return {instruction.row().fields[operand]->kind, instruction.owner(),
          instruction.operand(operand)};
}

bool splits_flow(const Item& item) { return !item.instruction || item.branches(); }

class Folder {
 public:
  /// `body` has neither the label nor the closing branch.
  explicit Folder(std::span<Item> body)
      : body_(body), straight_(std::ranges::find_if(body, splits_flow) - body.begin()) {
    for (std::size_t at = 0; at < body.size(); ++at) {
      each_symbol(body[at], [&](std::size_t i, const isa::Field& /*field*/) {
        mentions_[body[at].instruction->operand(i)].push_back({at, i});
      });
    }
    for (std::size_t at = body.size(); at-- > 0 && !splits_flow(body[at]);) {
      if (at + 1 < body.size() && is_row(body[at], PpcRow::addi) && body[at + 1].is_move) fold(at);
    }
  }

  std::vector<Item> before;
  std::vector<Item> after;

 private:
  struct Mention {
    std::size_t item;
    std::size_t operand;
  };

  void fold(std::size_t at) {
    const Instruction add = body_[at].instruction.value();
    const Instruction move = body_[at + 1].instruction.value();
    if (!add.is_symbol(1) || move.operand(0) != add.operand(1) ||
        move.operand(1) != add.operand(0) || mentions_[add.operand(0)].size() != 2)
      return;
    const auto& all = mentions_[add.operand(1)];
    if (all.size() < 3 || all.back().item != at + 1 || all[0].item >= straight_) return;
    const auto accesses = std::span(all).first(all.size() - 2);
    Item& leader = body_[accesses[0].item];
    const isa::Row* updating = update_form(leader);
    if (updating == nullptr) return;
    const int step = add.operand(2);
    const int shift = leader.instruction->operand(1);
    const auto can_follow = [&](Mention mention) {
      const Item& item = body_[mention.item];
      return mention.operand == 2 && update_form(item) != nullptr &&
             item.instruction->row().fields[1]->accepts(item.instruction->operand(1) - shift);
    };
    if (!std::ranges::all_of(accesses, can_follow) || !updating->fields[1]->accepts(step) ||
        std::abs(shift - step) > 32767)
      return;
    for (const auto& [place, operand] : accesses)
      body_[place].instruction->resolve(1, body_[place].instruction->operand(1) - shift);
    const Reg pointer = symbol_of(add, 1);
    leader.instruction = Instruction(
        *updating, std::array{symbol_of(*leader.instruction, 0), Reg{.value = step}, pointer});
    before.push_back(
        {.instruction = ppc::addi(pointer, pointer, shift - step), .where = body_[at].where});
    after.push_back(
        {.instruction = ppc::addi(pointer, pointer, step - shift), .where = body_[at].where});
    body_[at] = body_[at + 1] = {};
  }

  std::span<Item> body_;
  std::size_t straight_;                          // the items before it run on every trip
  std::map<int, std::vector<Mention>> mentions_;  // by symbol
};

}  // namespace

void use_update_forms(std::vector<Item>& items, std::size_t top) {
  const Folder folder{std::span(items).subspan(top + 1, items.size() - top - 2)};
  items.insert(items.begin() + static_cast<std::ptrdiff_t>(top), folder.before.begin(),
               folder.before.end());
  items.insert(items.end(), folder.after.begin(), folder.after.end());
}

}  // namespace synth::codegen
