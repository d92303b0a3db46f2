#include "runtime/spu_printf.hpp"

#include <fmt/printf.h>

#include "machine/trap.hpp"
#include "support/float_mode.hpp"

namespace synth::runtime {
namespace {

constexpr int max_width = 65535;
constexpr std::size_t max_output = 16 << 20;

class Formatter {
 public:
  Formatter(const LocalStoreView& store, std::string_view format, u32 list)
      : store_(store),
        rest_(format),
        next_(store.word(list)),
        caller_stack_(store.word(list + 16)) {}

  std::string run() {
    std::string text;
    while (!rest_.empty()) {
      if (text.size() > max_output) throw machine::Trap("printf: one call gives more than 16 MiB");
      const char c = take();
      text += c == '%' ? conversion() : std::string(1, c);
    }
    return text;
  }

 private:
  char take() {
    if (rest_.empty()) throw machine::Trap("printf: the format ends inside a conversion");
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  std::string_view take_all(std::string_view characters) {
    const std::string_view run = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(run.size());
    return run;
  }

  /// The arguments that were in registers end at the caller's frame, whose header is passed over.
  u64 next_argument(bool wide) {
    const u64 value =
        wide ? u64{store_.word(next_)} << 32 | store_.word(next_ + 4) : store_.word(next_);
    next_ += 16;
    if (next_ == caller_stack_) next_ += 32;
    return value;
  }

  int count() {
    s64 value = 0;
    if (!take_all("*").empty()) value = static_cast<s32>(next_argument(false));
    for (const char digit : take_all("0123456789"))
      value = std::min<s64>(10 * value + digit - '0', max_width + 1);
    if (std::abs(value) > max_width)
      throw machine::Trap("printf: a width or a precision exceeds 65535");
    return static_cast<int>(value);
  }

  std::string conversion() {
    std::string spec = "%" + std::string(take_all("-+ #0"));
    if (const int width = count(); width != 0) spec += std::to_string(width);
    const int precision = take_all(".").empty() ? -1 : count();
    if (precision >= 0) spec += "." + std::to_string(precision);
    const std::string_view length = take_all("hljztL");
    const bool wide = length == "ll" || length == "j";
    const int spare = wide ? 0 : length == "hh" ? 56 : length == "h" ? 48 : 32;
    const char type = take();
    const auto is = [&](std::string_view types) {
      return types.find(type) != std::string_view::npos;
    };
    if (type == '%') return "%";
    if (is("di"))
      return fmt::sprintf(spec + 'd', static_cast<s64>(next_argument(wide) << spare) >> spare);
    if (is("ouxX")) return fmt::sprintf(spec + type, next_argument(wide) << spare >> spare);
    if (is("aAeEfFgG")) return fmt::sprintf(spec + type, std::bit_cast<f64>(next_argument(true)));
    if (type == 'c') return fmt::sprintf(spec + type, static_cast<char>(next_argument(false)));
    if (type == 'p') return fmt::sprintf(spec + 's', fmt::format("{:#x}", next_argument(false)));
    if (type == 's')
      return fmt::sprintf(spec + type, store_.string(next_argument(false), precision));
    throw machine::Trap(fmt::format("printf: the conversion with character code {} is not served",
                                    static_cast<u8>(type)));
  }

  const LocalStoreView& store_;
  std::string_view rest_;
  u32 next_;
  u32 caller_stack_;
};

}  // namespace

std::string spu_printf(const LocalStoreView& store, std::string_view format, u32 list) {
  const FloatMode float_mode;
  return Formatter(store, format, list).run();
}

}  // namespace synth::runtime
