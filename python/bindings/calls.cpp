#include "calls.hpp"

#include <algorithm>

#include "object/program.hpp"

namespace synth::python {
namespace {

Scalar to_integer(py::handle value, const std::string& what) {
  const auto number = to_scalar(value);
  if (!number || is_float(number->dtype))
    throw TypeError(what + " takes an integer, not " + type_name(value));
  return *number;
}

/// The names are asked for only if the argument is unusable.
Argument argument_at(const auto& names, std::size_t position, py::handle value) {
  const auto subject = [&] {
    const std::vector<std::string> all = names();
    return position < all.size() ? "parameter '" + all[position] + "': "
                                 : "argument " + std::to_string(position + 1) + ": ";
  };
  return with_prefix(subject, [&] { return to_argument(value); });
}

}  // namespace

std::array<SignalMode, 2> to_modes(const std::optional<ModeNames>& names) {
  if (!names) return {};
  return {signal_mode_names.value_of((*names)[0]), signal_mode_names.value_of((*names)[1])};
}

RunOptions to_run_options(Count n_spus, Count n_threads, Seconds timeout, py::handle returns,
                          const std::optional<ModeNames>& signal_modes, bool start) {
  const bool floats = returns.is(py::type::of(py::float_()));
  if (!floats && !returns.is_none() && !returns.is(py::type::of(py::int_())))
    throw ValueError("returns must be int or float");
  return {n_spus, n_threads, to_timeout(timeout), floats, to_modes(signal_modes), start};
}

std::vector<Argument> gather(const Names& names, py::handle positional, py::handle named) {
  std::vector<Argument> arguments;
  arguments.reserve(4);
  for (const py::handle argument : positional)
    arguments.push_back(argument_at(names, arguments.size(), argument));
  if (py::len(named) == 0) return arguments;
  const std::vector<std::string> all = names();
  const auto rest =
      all.begin() + static_cast<std::ptrdiff_t>(std::min(arguments.size(), all.size()));
  for (const py::handle key : named) {
    const std::string name = py::str(key);
    if (std::find(rest, all.end(), name) == all.end())
      throw TypeError("the kernel has no parameter '" + name + "' left to fill");
  }
  for (auto name = rest; name != all.end(); ++name) {
    if (!named.contains(*name))
      throw TypeError("there is no argument for parameter '" + *name + "'");
    arguments.push_back(argument_at(names, arguments.size(), named[py::str(*name)]));
  }
  return arguments;
}

std::vector<Argument> gather(const Stream& c, py::handle params) {
  const bool by_name = py::isinstance<py::dict>(params);
  if (!by_name && !params.is_none() && !py::isinstance<py::list>(params) &&
      !py::isinstance<py::tuple>(params)) {
    throw TypeError("params must be a list, a tuple or a dict, not " + type_name(params));
  }
  finish(c);
  const py::tuple empty;
  const py::handle nothing = empty;
  return gather([&] { return c.program()->signature.declared_names(); },
                by_name || params.is_none() ? nothing : params, by_name ? params : nothing);
}

BorrowedArguments::BorrowedArguments(const Kernel& kernel, py::handle tuple)
    : list(std::move(spare_)) {
  list.resize(PyTuple_GET_SIZE(tuple.ptr()), 0);
  for (std::size_t i = 0; i < list.size(); ++i) {
    const py::handle item = PyTuple_GET_ITEM(tuple.ptr(), i);
    auto* view = std::get_if<ArrayView>(&list[i].value);
    if (!py::isinstance<py::array>(item)) {
      list[i] = argument_at([&] { return kernel.parameter_names(); }, i, item);
    } else {
      describe(py::reinterpret_borrow<py::array>(item),
               view != nullptr ? *view : list[i].value.emplace<ArrayView>());
    }
  }
}

BorrowedArguments::~BorrowedArguments() {
  for (Argument& argument : list) {
    const auto* view = std::get_if<ArrayView>(&argument.value);
    if (view == nullptr || view->owner) argument = 0;
  }
  spare_ = std::move(list);
}

const Stream& to_stream(py::handle c) {
  if (py::detail::make_caster<Stream> stream; !c.is_none() && stream.load(c, false))
    return py::detail::cast_op<const Stream&>(stream);
  throw TypeError(
      "expected an InstructionStream, not " + type_name(c) +
      (py::isinstance<Kernel>(c) ? "; call a compiled kernel itself, as kernel(...)" : ""));
}

void finish(const Stream& c) {
  (void)c.program();  // an error comes before any warning
  issue_warnings(c);
}

std::uint32_t to_word(py::handle value, const std::string& what) {
  const Scalar word = to_integer(value, what);
  if (!word.fits(DType::uint32) && !word.fits(DType::int32))
    throw ValueError(word.str() + " does not fit " + what + "'s 32 bits");
  return word.as<std::uint32_t>();
}

RegisterValue to_register_value(py::handle value) {
  if (const auto number = to_scalar(value))
    return is_float(number->dtype) ? RegisterValue(number->as<double>()) : number->bits;
  if (!py::isinstance<py::sequence>(value) || py::len(value) != 4)
    throw TypeError("a register takes an integer, a float or four words, not " + type_name(value));
  Quadword words{};
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = to_word(value[py::int_(i)], "a word");
  return words;
}

py::object to_python(const Result& result) { return from_result(result); }
py::object to_python(const Thread& thread) { return py::cast(thread); }

}  // namespace synth::python
