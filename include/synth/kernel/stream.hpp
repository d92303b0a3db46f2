// Instruction streams: what a kernel is built in.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "synth/kernel/arrays.hpp"

namespace synth {

namespace object {
struct Program;
}

/// A branch or a loop whose body is being recorded.
class [[nodiscard]] Block {
 public:
  explicit Block(kernel::Handle body) : body_(std::move(body)) {}
  void close() const;

 private:
  kernel::Handle body_;
};

class Stream;
struct OffloadOptions;
template <Isa Set>
struct StreamFor;

/// What `if_` returns.
class Branch {
 public:
  explicit Branch(Stream& c) : c_(c) {}
  void else_(const std::function<void()>& body, Where where = Where::here()) const;

 private:
  Stream& c_;
};

/// Records instructions and statements. Nothing is encoded until the words are asked for, and the
/// stream can be extended afterwards. One thread at a time may use it.
class Stream {
 public:
  explicit Stream(Isa isa);
  /// Starts from finished code. Raw instructions can be appended, and nothing is put around them.
  explicit Stream(object::Program program);
  Stream(const Stream&) = delete;
  Stream(Stream&&) noexcept = default;
  Stream& operator=(const Stream&) = delete;
  Stream& operator=(Stream&&) noexcept = default;
  ~Stream() = default;

  [[nodiscard]] Isa isa() const;

  /// Returns the instruction's index among those added.
  int add(const Instruction& instruction, Where where = Where::here());
  /// The name appears in errors.
  Label label(std::string name = {}, Where where = Where::here());
  void bind(Label label, Where where = Where::here());

  // Parameters are passed in the order they are declared.
  Expr param(std::string name, DType dtype, Where where = Where::here());
  Array array(std::string name, DType dtype, int ndim = 1, Where where = Where::here());
  template <Number T>
  Expr param(std::string name, Where where = Where::here()) {
    return param(std::move(name), dtype_of<T>(), where);
  }
  template <Number T>
  Array array(std::string name, int ndim = 1, Where where = Where::here()) {
    return array(std::move(name), dtype_of<T>(), ndim, where);
  }
  /// An array that every run uses in place. It takes no place among the arguments.
  Array array(ArrayView bound, Where where = Where::here());

  /// Main memory that is known only by its address. It must not overlap another array of the
  /// kernel.
  Array array_at(const Term& address, DType dtype, const Term& length);

  /// An array of zeros that each worker has to itself: in an SPU's local store, or on the PPE's
  /// stack.
  Array local_array(const std::string& name, DType dtype, const std::vector<std::int64_t>& shape,
                    Where where = Where::here());
  template <Number T>
  Array local_array(const std::string& name, const std::vector<std::int64_t>& shape,
                    Where where = Where::here()) {
    return local_array(name, dtype_of<T>(), shape, where);
  }
  /// One that starts as a copy of `contents`, which are kept in the code.
  Array local_array(const std::string& name, const ArrayView& contents,
                    Where where = Where::here());

  /// Sends an SPU's subscripts of the array, and its var_iter, through a four-way software cache
  /// with lines of 128 bytes. Call it before any array is used.
  void cache(const Array& array, int sets = 128, Where where = Where::here());

  // Control flow. Each function runs once, to record its code.
  Branch if_(const Term& condition, const std::function<void()>& body);
  void while_(const std::function<Expr()>& condition, const std::function<void()>& body,
              Where where = Where::here());
  void break_(Where where = Where::here());
  void continue_(Where where = Where::here());
  /// The first worker runs the body, and the others wait for it.
  void single(const std::function<void()>& body, Where where = Where::here());
  /// Waits until every worker is here.
  void barrier(Where where = Where::here());
  /// Waits until `parties` workers, of any programs, have called it on this element, which is 0 at
  /// first.
  void barrier(const Element& state, const Term& parties);
  /// One worker at a time runs the body. `lock` is 0 while it is free.
  void mutex(const Element& lock, const std::function<void()>& body, Where where = Where::here());
  /// Likewise, with one lock for all such bodies.
  void critical(const std::function<void()>& body, Where where = Where::here());
  /// Lets other workers see this one's writes, and this one theirs.
  void flush(Where where = Where::here());
  /// Under `offload`, every SPU runs the body and shares its parallel loops. Otherwise every worker
  /// does so anyway.
  void region(const std::function<void()>& body, Where where = Where::here());
  // The same, for a body that is no function.
  Block open_if(const Term& condition);
  Block open_else(Where where = Where::here());
  Block open_while(const std::function<Expr()>& condition, Where where = Where::here());
  Block open_single(Where where = Where::here());
  Block open_mutex(const Element& lock, Where where = Where::here());
  Block open_critical(Where where = Where::here());
  Block open_region(Where where = Where::here());

  /// Which of the workers runs the code, from 0, and how many there are.
  Expr rank();
  Expr n_workers();

  /// Ends the kernel with a result.
  void ret(const Term& result);

  /// Makes a literal a value of this stream.
  Expr stage(const Term& term);

  /// Whether generated SPU code is scheduled, paired, hinted and pipelined. It is by default.
  [[nodiscard]] bool optimize() const { return optimizes_; }
  void set_optimize(bool optimize);

  [[nodiscard]] std::vector<std::uint32_t> words() const;
  /// Source for GNU as. With `source`, comments show the lines of the program that made it.
  [[nodiscard]] std::string listing(bool source = false) const;
  /// What was done to each loop and subscript by `simdize` and `offload`, and why.
  [[nodiscard]] std::string report() const;
  /// The SPUs' part of an offloaded kernel, to look at.
  [[nodiscard]] StreamFor<Isa::spu> on_spus() const;
  /// Names the unused expressions, the empty branches and the loops that could not be simdized,
  /// each once. Compiling prints those that are left.
  [[nodiscard]] std::vector<std::string> take_warnings() const;
  [[nodiscard]] std::vector<std::pair<Where, std::string>> take_warnings_by_place() const;
  /// The addresses of an assembled or loaded program's labels.
  [[nodiscard]] const std::map<std::string, std::uint64_t>& symbols() const;
  /// The finished code. It is kept until the stream changes.
  [[nodiscard]] std::shared_ptr<const object::Program> program() const;

  [[nodiscard]] const std::shared_ptr<kernel::Recorder>& recorder() const { return recorder_; }

 private:
  friend StreamFor<Isa::ppc> offload(const Stream& c, const OffloadOptions& options);

  std::shared_ptr<kernel::Recorder> recorder_;
  std::shared_ptr<const object::Program> base_;
  int base_words_ = 0;
  bool optimizes_ = true;
  mutable std::shared_ptr<const object::Program> program_;
  mutable std::uint64_t program_revision_ = 0;
  mutable std::uint64_t warned_revision_ = 0;
};

template <Isa Set>
struct StreamFor : Stream {
  StreamFor() : Stream(Set) {}
  /// From a stream of the same processor.
  explicit StreamFor(Stream&& stream) : Stream(std::move(stream)) {}
};

namespace ppc {
/// PowerPC and VMX code for the PPE.
using InstructionStream = StreamFor<Isa::ppc>;
}  // namespace ppc

namespace spu {
using InstructionStream = StreamFor<Isa::spu>;
}  // namespace spu

/// A finished copy of SPU code in which the optimiser has reordered, paired and hinted the
/// hand-written instructions too.
spu::InstructionStream schedule(const Stream& c);

struct OffloadOptions {
  /// Streams the subscripts that move by one element. Without that, all go through the cache.
  bool buffers = true;
  /// Tries to simdize each innermost loop.
  bool simdize = true;
  int cache_sets = 128;
};

/// A finished copy of a PPE kernel that runs its affine nests, its parallel loops and its regions
/// on the SPUs.
ppc::InstructionStream offload(const Stream& c, const OffloadOptions& options = {});

}  // namespace synth
