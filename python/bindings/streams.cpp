// Instruction streams, and the functions that make variables in them.
#include "convert.hpp"
#include "object/program.hpp"
#include "synth/kernel/subroutines.hpp"
#include "synth/kernel/variables.hpp"

namespace synth::python {
namespace {

using namespace py::literals;

std::optional<Pin> to_pin(py::handle reg) {
  if (reg.is_none()) return std::nullopt;
  if (py::isinstance<isa::Operand>(reg)) return reg.cast<isa::Operand>();
  const auto number = to_int64(reg);
  if (!number) throw TypeError("reg must be a register, not " + type_name(reg));
  return isa::Operand{.value = *number};
}

Variable make_vector(Stream& c, py::handle initial, py::handle dtype, std::optional<int> count,
                     py::handle reg) {
  const VectorOptions options{to_optional_dtype(dtype), count, to_pin(reg)};
  if (const auto term = try_term(initial)) return vector(c, *term, options);
  std::vector<Scalar> lanes;
  for (const py::handle lane : initial) {
    const auto number = to_scalar(lane);
    if (!number)
      throw TypeError("a vector's lanes must be numbers, not " + type_name(lane) +
                      "; set one with v[i] = x");
    lanes.push_back(*number);
  }
  return vector(c, lanes, options, caller());
}

Array make_local_array(Stream& c, const std::string& name, py::handle what, py::handle shape) {
  if (shape.is_none()) return c.local_array(name, to_view(what), caller());
  const py::object extents = py::isinstance<py::sequence>(shape)
                                 ? py::reinterpret_borrow<py::object>(shape)
                                 : py::make_tuple(shape);
  std::vector<std::int64_t> numbers;
  for (const py::handle extent : extents) {
    const auto number = to_int64(extent);
    if (!number)
      throw TypeError("the shape of a local array must be ints, not " + type_name(extent));
    numbers.push_back(*number);
  }
  return c.local_array(name, to_dtype(what), numbers, caller());
}

std::string listing(const Stream& c, bool source) {
  return source ? object::listing(*c.program(), source_line) : c.listing();
}

Subroutine make_subroutine(Stream& c, const std::vector<Type>& types, const py::function& body) {
  const auto record = [&](std::span<const Expr> arguments) -> std::optional<Expr> {
    const py::object result = body(*py::cast(std::vector(arguments.begin(), arguments.end())));
    return result.is_none() ? std::nullopt : std::optional(c.stage(to_term(result)));
  };
  return {c, types, record, caller()};
}

py::cpp_function subroutine_decorator(const py::object& c, const py::args& parameters) {
  std::vector<Type> types;
  for (const py::handle parameter : parameters) {
    const py::dtype dtype = py::dtype::from_args(py::reinterpret_borrow<py::object>(parameter));
    types.push_back(
        {to_dtype(dtype.attr("base")),
         static_cast<int>(dtype.itemsize() / py::dtype(dtype.attr("base")).itemsize())});
  }
  return py::cpp_function([c, types](const py::function& body) {
    return make_subroutine(c.cast<Stream&>(), types, body);
  });
}

Block open_while(Stream& c, const py::object& condition) {
  if (PyCallable_Check(condition.ptr()) == 0)
    throw TypeError(
        caller().prefix("while_ takes a function, so that the condition is computed on each trip; "
                        "write `lambda: ...`"));
  return c.open_while([&] { return c.stage(to_term(condition())); }, caller());
}

void bind_control(py::module_& module, py::class_<Stream>& stream) {
  py::class_<Block>(module, "Block", "A branch or a loop, for a `with` statement.")
      .def("__enter__", [](const Block& /*block*/) {})
      .def("__exit__", [](const Block& block, py::handle error, const py::args& /*details*/) {
        if (!error.is_none()) return;
        py::module_::import("synth._jumps")
            .attr("refuse_jump")(py::handle(reinterpret_cast<PyObject*>(PyEval_GetFrame())));
        block.close();
      });
  py::class_<Subroutine>(module, "Subroutine",
                         "Code that is emitted once and called from many places.")
      .def("__call__", [](const Subroutine& self, const py::args& arguments) {
        return self.call(to_terms(arguments), caller());
      });
  stream
      .def(
          "if_", [](Stream& c, py::handle condition) { return c.open_if(to_term(condition)); },
          "condition"_a, "`with c.if_(x > 0):` runs its body if the condition holds.")
      .def(
          "else_", [](Stream& c) { return c.open_else(caller()); },
          "`with c.else_():` comes right after the body of an if_.")
      .def("while_", open_while, "condition"_a,
           "`with c.while_(lambda: i < n):` repeats its body while the condition holds.")
      .def(
          "break_", [](Stream& c) { c.break_(caller()); }, "Leaves the innermost synthetic loop.")
      .def(
          "continue_", [](Stream& c) { c.continue_(caller()); },
          "Goes on to the next trip of the innermost synthetic loop.")
      .def(
          "single", [](Stream& c) { return c.open_single(caller()); },
          "`with c.single():` runs its body on the first worker, while the others wait.")
      .def(
          "barrier", [](Stream& c) { c.barrier(caller()); }, "Waits until every worker is here.")
      .def(
          "barrier",
          [](Stream& c, const Array& state, py::handle index, py::handle parties) {
            c.barrier(to_element(state, index), to_term(parties));
          },
          "state"_a, "index"_a, "parties"_a,
          "Waits until that many workers, of any programs, have called it on this element, which "
          "is 0 at first.")
      .def(
          "mutex",
          [](Stream& c, const Array& locks, py::handle index) {
            return c.open_mutex(to_element(locks, index), caller());
          },
          "locks"_a, "index"_a,
          "`with c.mutex(locks, 0):` runs its body on one worker at a time. The element is 0 while "
          "it is free.")
      .def(
          "critical", [](Stream& c) { return c.open_critical(caller()); },
          "`with c.critical():` runs its body on one worker at a time.")
      .def(
          "flush", [](Stream& c) { c.flush(caller()); },
          "Lets other workers see this one's writes, and this one theirs.")
      .def(
          "region", [](Stream& c) { return c.open_region(caller()); },
          "Under offload, every SPU runs the body of `with c.region():` and shares its parallel "
          "loops.")
      .def("subroutine", subroutine_decorator,
           "A decorator that records a function once. Give a dtype for each parameter, or (dtype, "
           "lanes) for a vector.");
}

template <class Derived>
void add_stream(py::module_& module, const char* name, const char* home, const char* doc) {
  py::class_<Derived, Stream> type(module, name, doc);
  type.def(py::init());
  type.attr("__module__") = home;
  for (const char* field : {"__name__", "__qualname__"}) type.attr(field) = "InstructionStream";
}

}  // namespace

void bind_streams(py::module_& module) {
  py::class_<Stream> stream(
      module, "Stream",
      "Records instructions and statements. It can be extended after it has run.");
  bind_control(module, stream);
  stream
      .def(
          "add",
          [](Stream& c, const Instruction& instruction) { return c.add(instruction, caller()); },
          "instruction"_a, "Appends an instruction, and returns its index among those added.")
      .def(
          "label", [](Stream& c, std::string name) { return c.label(std::move(name), caller()); },
          "name"_a = "", "A new label. The name appears in errors.")
      .def(
          "bind", [](Stream& c, Label label) { c.bind(label, caller()); }, "label"_a,
          "Places a label at the next instruction.")
      .def(
          "param",
          [](Stream& c, std::string name, py::handle dtype) {
            return c.param(std::move(name), to_dtype(dtype), caller());
          },
          "name"_a, "dtype"_a, "Declares a scalar parameter.")
      .def(
          "array",
          [](Stream& c, std::string name, py::handle dtype, int ndim) {
            return c.array(std::move(name), to_dtype(dtype), ndim, caller());
          },
          "name"_a, "dtype"_a, "ndim"_a = 1,
          "Declares an array parameter, whose shape is known at run time.")
      .def(
          "array",
          [](Stream& c, const py::array& bound) { return c.array(to_view(bound), caller()); },
          "bound"_a.noconvert(), "An ndarray that every run uses in place.")
      .def(
          "array_at",
          [](Stream& c, py::handle address, py::handle dtype, py::handle length) {
            return c.array_at(to_term(address), to_dtype(dtype), to_term(length));
          },
          "address"_a, "dtype"_a, "length"_a, "Main memory that is known only by its address.")
      .def("local_array", make_local_array, "name"_a, "dtype"_a, "shape"_a = py::none(),
           "An array of zeros that each worker has to itself: in an SPU's local store, or on the "
           "PPE's stack. With an ndarray in place of the dtype and shape, a copy of that.")
      .def_property_readonly("rank", &Stream::rank, "Which of the workers runs the code, from 0.")
      .def_property_readonly("n_workers", &Stream::n_workers, "How many workers there are.")
      .def(
          "ret", [](Stream& c, py::handle result) { c.ret(to_term(result)); }, "result"_a,
          "Ends the kernel with a result.")
      .def_property_readonly(
          "symbols",
          [](const Stream& c) {
            py::dict symbols;
            for (const auto& [name, address] : c.symbols()) symbols[to_text(name)] = address;
            return symbols;
          },
          "The addresses of an assembled or loaded program's labels.")
      .def_property("optimize", &Stream::optimize, &Stream::set_optimize,
                    "Whether generated SPU code is scheduled, paired, hinted and pipelined.")
      .def(
          "cache", [](Stream& c, const Array& array, int sets) { c.cache(array, sets, caller()); },
          "array"_a, "sets"_a = 128,
          "Sends an SPU's subscripts of the array through a software cache. Call it before any "
          "array is used.")
      .def(
          "report", [](const Stream& c) { return shown(c.report()); },
          "What simdize and offload have done to each loop and subscript, and why.")
      .def_property_readonly("on_spus", &Stream::on_spus,
                             "The SPUs' part of an offloaded kernel, to look at.")
      .def("words", &Stream::words, "The machine code.")
      .def("listing", listing, "source"_a = false,
           "The machine code as source for GNU as. With `source`, comments show the lines that "
           "made it.");
  add_stream<ppc::InstructionStream>(module, "PpcStream", "synth.ppc",
                                     "PowerPC and VMX code for the PPE.");
  add_stream<spu::InstructionStream>(module, "SpuStream", "synth.spu", "Code for an SPU.");

  module.def(
      "offload",
      [](const Stream& c, bool buffers, bool simdizes, int cache_sets) {
        ppc::InstructionStream offloaded = offload(c, {buffers, simdizes, cache_sets});
        issue_warnings(c);
        return offloaded;
      },
      "c"_a, py::kw_only(), "buffers"_a = true, "simdize"_a = true, "cache_sets"_a = 128,
      "A finished copy of a PPE kernel that runs its affine nests, its parallel loops and its "
      "regions on the SPUs.");
  module.def("schedule", schedule, "c"_a,
             "A finished copy of SPU code with its hand-written instructions reordered, paired and "
             "hinted too.");
  module.def(
      "var",
      [](Stream& c, py::handle value, py::handle dtype, py::handle reg) {
        return var(c, to_term(value), to_optional_dtype(dtype), to_pin(reg));
      },
      "c"_a, "value"_a = 0, "dtype"_a = py::none(), "reg"_a = py::none(),
      "A variable of the value's type. An int gives int64 and a float float64.");
  module.def("vector", make_vector, "c"_a, "value"_a = 0, "dtype"_a = py::none(),
             "lanes"_a = py::none(), "reg"_a = py::none(),
             "A vector variable, from a number for each lane or from one value for all. Ints give "
             "int32 and floats float32.");
}

}  // namespace synth::python
