// How long DMA takes. Each MFC cuts its commands into requests of a line, which queue for the
// ports of memory and of the SPUs, and for the bus that joins them.
#pragma once

#include <deque>
#include <limits>
#include <optional>
#include <vector>

#include "timing/issue.hpp"

namespace synth::timing {

inline constexpr Cycle never = std::numeric_limits<Cycle>::max();

class Bus {
 public:
  static constexpr int spus = 8, main_memory = spus;

  /// Consecutive bytes at the far end of a command.
  struct Piece {
    int owner;  // an SPU, or main_memory
    std::uint64_t address;
    std::uint32_t size;
  };
  struct Transfer {
    std::uint64_t number;
    bool is_get;
    bool is_list;
    std::vector<Piece> pieces;
  };
  struct Event {
    int spu;
    std::optional<std::uint64_t> completed{};  // a transfer's number; or else this is a request
    int owner = main_memory;
    std::uint32_t bytes = 0;
    bool is_get = false;
    /// When the data are at the SPU's port.
    Cycle begin = 0;
    Cycle end = 0;
  };

  void start(int spu, Transfer transfer, Cycle now);
  /// Forgets the transfers of an SPU that has stopped.
  void drop(int spu);
  /// For an atomic command, which passes the queue. Returns when it is done.
  Cycle move_line(int spu, bool is_get, Cycle now);

  /// When `advance` is next due.
  [[nodiscard]] Cycle next_event() const { return next_; }
  Event advance();

 private:
  struct Active {
    Transfer transfer;
    Cycle ready;  // for its next request; once it has none left, its end
    Cycle done = 0;
    std::size_t piece = 0;

    [[nodiscard]] bool is_sent() const { return piece == transfer.pieces.size(); }
  };
  struct Controller {
    std::deque<Active> active;  // they take turns
    /// When each place for an outstanding request is free again, in the order they are used.
    std::array<Cycle, 16> places{};
    std::size_t requests = 0;
    Cycle port_free = 0;
    Cycle next = never;
    std::size_t next_index = 0;
  };

  /// Returns when the request is done.
  Cycle carry(int spu, int owner, bool is_get, std::uint32_t bytes, Cycle now);
  void plan(Controller& controller);

  std::array<Controller, spus> controllers_;
  std::array<Cycle, spus> inbound_{}, outbound_{};
  Cycle memory_ = 0;
  Cycle commands_ = 0;
  Cycle next_ = never;
};

}  // namespace synth::timing
