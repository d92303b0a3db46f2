#include "timing/bus.hpp"

#include <utility>

namespace synth::timing {
namespace {

constexpr std::uint32_t line = 128;
/// Cycles for a line: at 25.6 GB/s through a port, and at 204.8 GB/s on the command bus.
constexpr Cycle port_time = 16, command_time = 2;
/// From the channel write to the first request, and for fetching a list's element.
constexpr Cycle startup = 40, list_fetch = 10;
/// From a request to its end.
constexpr Cycle bus_latency = 250, read_latency = 400;

/// Joins a queue, and returns when its turn comes.
Cycle take_turn(Cycle& free, Cycle now, Cycle duration) {
  const Cycle start = std::max(free, now);
  free = start + duration;
  return start;
}

Cycle time_at_port(std::uint32_t bytes) { return Cycle{(bytes + 15) / 16} * port_time * 16 / line; }

}  // namespace

Cycle Bus::carry(int spu, int owner, bool is_get, std::uint32_t bytes, Cycle now) {
  const Cycle duration = time_at_port(bytes);
  const Cycle near = take_turn((is_get ? inbound_ : outbound_)[spu], now, duration);
  const Cycle far = owner == main_memory
                        ? take_turn(memory_, now, port_time)
                        : take_turn((is_get ? outbound_ : inbound_)[owner], now, duration);
  return std::max({near, far, take_turn(commands_, now, command_time)}) +
         (is_get && owner == main_memory ? read_latency : bus_latency);
}

Cycle Bus::move_line(int spu, bool is_get, Cycle now) {
  return carry(spu, main_memory, is_get, line, now + startup);
}

void Bus::plan(Controller& controller) {
  const Cycle may_send = std::max(
      controller.port_free, controller.places[controller.requests % controller.places.size()]);
  controller.next = never;
  for (std::size_t i = 0; i < controller.active.size(); ++i) {
    const Active& active = controller.active[i];
    const Cycle due = active.is_sent() ? active.ready : std::max(active.ready, may_send);
    if (due >= controller.next) continue;
    controller.next = due;
    controller.next_index = i;
  }
  next_ = std::ranges::min_element(controllers_, {}, &Controller::next)->next;
}

void Bus::start(int spu, Transfer transfer, Cycle now) {
  std::erase_if(transfer.pieces, [](const Piece& piece) { return piece.size == 0; });
  const Cycle ready = now + startup + (transfer.is_list ? list_fetch : 0);
  controllers_[spu].active.push_back({std::move(transfer), ready});
  plan(controllers_[spu]);
}

void Bus::drop(int spu) {
  controllers_[spu].active.clear();
  plan(controllers_[spu]);
}

Bus::Event Bus::advance() {
  const Cycle now = next_;
  Controller& controller = *std::ranges::find(controllers_, now, &Controller::next);
  Event event{static_cast<int>(&controller - controllers_.data())};
  const auto place = controller.active.begin() + static_cast<std::ptrdiff_t>(controller.next_index);
  Active active = std::move(*place);
  controller.active.erase(place);
  if (active.is_sent()) {
    event.completed = active.transfer.number;
  } else {
    Piece& piece = active.transfer.pieces[active.piece];
    event.owner = piece.owner;
    event.bytes = std::min<std::uint32_t>(piece.size, line - piece.address % line);
    piece.address += event.bytes;
    piece.size -= event.bytes;
    const Cycle done = carry(event.spu, piece.owner, active.transfer.is_get, event.bytes, now);
    controller.places[controller.requests++ % controller.places.size()] = done;
    event.is_get = active.transfer.is_get;
    event.begin = done - time_at_port(event.bytes);
    event.end = done;
    controller.port_free = now + command_time;
    active.done = std::max(active.done, done);
    active.piece += piece.size == 0 ? 1 : 0;
    active.ready = active.is_sent() ? active.done : now + (piece.size == 0 ? list_fetch : 0);
    controller.active.push_back(std::move(active));
  }
  plan(controller);
  return event;
}

}  // namespace synth::timing
