#include "runtime/services.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "machine/spu.hpp"
#include "machine/trap.hpp"
#include "runtime/spu_printf.hpp"

namespace synth::runtime {
namespace {

namespace slot = machine::slot;
using machine::Status;
using machine::Trap;

/// The pc has passed the instruction that made the request.
[[noreturn]] void refuse(machine::Core& core, const std::string& message) {
  core.state.pc -= 4;
  throw Trap(message);
}

void serve_linux(machine::Core& ppe, Output& output) {
  constexpr u64 exit = 1, write = 4, exit_group = 234, max_write = 1 << 20;
  machine::State& state = ppe.state;
  const u64 call = state[slot::gpr(0)];
  u64& result = state[slot::gpr(3)];
  if (call == exit || call == exit_group) {
    result &= 0xFF;
    ppe.status = Status::stopped;
    return;
  }
  if (call != write)
    refuse(ppe, fmt::format("system call {} is not served; only exit and write are", call));
  const bool open = result == 1 || result == 2;
  std::string text(open ? std::min(state[slot::gpr(5)], max_write) : 0, '\0');
  state.pc -= 4;  // in case the read faults
  if (!text.empty())
    ppe.memory.read(state[slot::gpr(4)], {reinterpret_cast<std::byte*>(text.data()), 0, 0},
                    text.size(), machine::Memory::Access::scalar);
  state.pc += 4;
  const int file = static_cast<int>(std::exchange(result, open ? text.size() : EBADF));
  if (open) output.write(file, std::move(text));
  state[slot::cr_bit(3)] = open ? 0 : 1;
  ppe.status = Status::running;
}

/// One call of libspe2's C99 or POSIX handler. Each argument has a quadword, and the first one
/// receives the result and errno.
class Callback {
 public:
  Callback(machine::Spu& spu, Output& output)
      : spu_(spu), store_(spu.local_store), output_(output), request_(store_.word(spu.state.pc)) {}

  void serve(bool posix) {
    const u32 operation = request_ >> 24;
    const std::optional<u32> result = posix ? serve_posix(operation) : serve_c99(operation);
    if (!result)
      refuse(spu_, fmt::format("{} callback {} is not served; only those for output are",
                               posix ? "POSIX" : "C99", operation));
    store_.write_words(request_ & 0xFFFFFF,
                       {failed_ ? ~0U : *result, 0, 0, failed_ ? u32{EBADF} : 0});
    spu_.state.pc = (spu_.state.pc + 4) % spu_.local_store.size();
    spu_.status = Status::running;
  }

 private:
  // The FILE numbers of the SPU's C library
  static constexpr u32 standard_output = 2, standard_error = 3;

  [[nodiscard]] u32 argument_address(u32 index) const { return (request_ & 0xFFFFFF) + 16 * index; }
  [[nodiscard]] u32 argument(u32 index) const { return store_.word(argument_address(index)); }
  [[nodiscard]] std::string string(u32 index) const { return store_.string(argument(index)); }
  std::string formatted(u32 index) {
    return spu_printf(store_, string(index), argument_address(index + 1));
  }

  u32 print(u32 stream, std::string text) {
    const auto size = static_cast<u32>(text.size());
    failed_ = stream != standard_output && stream != standard_error;
    if (!failed_) output_.write(static_cast<int>(stream) - 1, std::move(text));
    return size;
  }

  u32 print_character(u32 stream) {
    print(stream, std::string(1, static_cast<char>(argument(0))));
    return argument(0) & 0xFF;
  }

  u32 print_to_memory(u32 room, const std::string& text) {
    if (room != 0) store_.write(argument(0), text.substr(0, room - 1) + '\0');
    return static_cast<u32>(text.size());
  }

  std::optional<u32> serve_c99(u32 operation) {
    enum : u32 {
      fflush = 5,
      fputc = 11,
      fputs = 12,
      fwrite = 18,
      perror = 22,
      putc = 23,
      putchar = 24,
      puts = 25,
      setbuf = 29,
      setvbuf = 30,
      vfprintf = 35,
      vprintf = 37,
      vsnprintf = 39,
      vsprintf = 40
    };
    switch (operation) {
      case fflush:
      case setbuf:
      case setvbuf: return 0;
      case fputc:
      case putc: return print_character(argument(1));
      case putchar: return print_character(standard_output);
      case fputs: return print(argument(1), string(0));
      case puts: return print(standard_output, string(0) + '\n');
      case fwrite:
        return print(argument(3), store_.bytes(argument(0), u64{argument(1)} * argument(2))) /
               std::max(argument(1), 1U);
      case perror: {
        const std::string prefix = argument(0) != 0 ? string(0) : "";
        return print(standard_error,
                     prefix + (prefix.empty() ? "" : ": ") +
                         std::generic_category().message(static_cast<int>(argument(1))) + '\n');
      }
      case vfprintf: return print(argument(0), formatted(1));
      case vprintf: return print(standard_output, formatted(0));
      case vsnprintf: return print_to_memory(argument(1), formatted(2));
      case vsprintf: return print_to_memory(~0U, formatted(1));
      default: return std::nullopt;
    }
  }

  std::optional<u32> serve_posix(u32 operation) {
    constexpr u32 write = 27;
    if (operation != write) return std::nullopt;
    return print(argument(0) + 1, store_.bytes(argument(1), argument(2)));
  }

  machine::Spu& spu_;
  LocalStoreView store_;
  Output& output_;
  u32 request_;
  bool failed_ = false;
};

}  // namespace

void serve(machine::Core& core, Output& output) {
  if (core.status == Status::calling) return serve_linux(core, output);
  if (core.isa != Isa::spu || core.status != Status::stopped) return;

  auto& spu = static_cast<machine::Spu&>(core);
  if (spu.stop_code != machine::Spu::c99_callback && spu.stop_code != machine::Spu::posix_callback)
    return;
  spu.status = Status::running;  // a request that is refused is a fault, not a stop
  Callback(spu, output).serve(spu.stop_code == machine::Spu::posix_callback);
}

}  // namespace synth::runtime
