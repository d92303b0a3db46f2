// Lets an SPU's subroutines take turns in one part of the local store. A call into another segment
// goes through a stub that stays in place: it fetches the callee's segment, and then the caller's.
#include <fmt/core.h>

#include <algorithm>

#include "kernel/allocator.hpp"
#include "support/plural.hpp"
#include "transform/dma.hpp"
#include "transform/passes.hpp"
#include "transform/rewriter.hpp"
#include "transform/values.hpp"

namespace synth::transform {
namespace {

constexpr int fetch_routine = 1 << 25;

class Overlayer : public Rewriter {
 public:
  Overlayer(const Tree& tree, Overlays plan)
      : Rewriter(tree),
        present_(Node::of(b, DType::int32, none)),
        wanted_(Node::of(b, DType::int32, 0)) {
    const Node region = allocate(b, "the overlays", plan.size);
    plan.address = b.uniform(region.id()).value().as<int>();
    plan.image =
        std::make_shared<std::vector<std::uint32_t>>(std::size_t(plan.size) / 4 * plan.count);
    ArrayView view{std::span(*plan.image)};
    view.owner = plan.image;
    auto& parameters = b.tree.signature.parameters;
    const Node image = array_address(b, static_cast<int>(parameters.size()));
    parameters.push_back({"<overlays>", DType::uint32, 1, false, std::move(view)});
    b.add(Subroutine{fetch_routine, b.nested([&] {
                       when(~(*wanted_).is(*present_), [&] {
                         fetch(region, image + (*wanted_ * plan.size).as(DType::int64), plan.size);
                       });
                     })});
    b.tree.remark({}, fmt::format("{} subroutines are in {} of {} bytes", plan.segments.size(),
                                  plural(plan.count, "overlay"), plan.size));
    b.tree.overlays = std::move(plan);
  }

 private:
  void fetch(Node region, Node address, int size) {
    dma_and_wait(spu::MFC_GET, region, address, size);
    b.add(Order::code);
    present_.set(*wanted_);
  }

  [[nodiscard]] int segment_of(int subroutine) const {
    return b.tree.overlays.segments.at(subroutine);
  }
  void require(int segment) {
    wanted_.set((*wanted_).like(segment));
    b.add(Call{fetch_routine});
  }

  void add_stubs(const Subroutine& caller) {
    source.walk(caller.body, [&](const Statement& statement) {
      const auto* call = std::get_if<Call>(&statement.what);
      if (call == nullptr || segment_of(call->subroutine) == segment_) return;
      const auto [stub, added] =
          stubs_.try_emplace({segment_, call->subroutine}, fetch_routine + 1 + stubs_.size());
      if (!added) return;
      const int number = stub->second;
      b.add(Subroutine{number, b.nested([&] {
                         require(segment_of(call->subroutine));
                         b.add(*call);
                         require(segment_);
                       })});
    });
  }

  void rewrite(const Statement& statement) override {
    if (const auto* subroutine = std::get_if<Subroutine>(&statement.what)) {
      segment_ = segment_of(subroutine->number);
      add_stubs(*subroutine);
      Rewriter::rewrite(statement);
      segment_ = none;
      return;
    }
    const auto* call = std::get_if<Call>(&statement.what);
    if (call == nullptr || segment_of(call->subroutine) == segment_)
      return Rewriter::rewrite(statement);
    if (segment_ == none) require(segment_of(call->subroutine));
    b.add(segment_ == none ? *call : Call{stubs_.at({segment_, call->subroutine})});
  }

  const Cell present_, wanted_;
  int segment_ = none;                        // of the code that is being copied
  std::map<std::pair<int, int>, int> stubs_;  // by the caller's segment and the callee
};

}  // namespace

Tree add_overlays(const Tree& tree, const std::map<int, int>& sizes) {
  constexpr int usual_size = 32 << 10;
  // Fetching and stubs may change a subroutine a little.
  const auto padded = [&](int number) { return (sizes.at(number) * 9 / 8 + 383) & ~127; };
  std::vector<int> numbers;
  for (const Statement& statement : tree.blocks[0]) {
    if (const auto* subroutine = std::get_if<Subroutine>(&statement.what))
      numbers.push_back(subroutine->number);
  }
  Overlays plan{.size = usual_size};
  for (const int number : numbers) plan.size = std::max(plan.size, padded(number));
  int room = 0;
  for (const int number : numbers) {
    if (padded(number) > room) {
      ++plan.count;
      room = plan.size;
    }
    room -= padded(number);
    plan.segments[number] = plan.count - 1;
  }
  return Overlayer(tree, std::move(plan)).run();
}

}  // namespace synth::transform
