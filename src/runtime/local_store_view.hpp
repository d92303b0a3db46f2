// A local store as the host's services read and write it. Addresses wrap, as the SPU's do.
#pragma once

#include <string>

#include "machine/storage.hpp"

namespace synth::runtime {

class LocalStoreView {
 public:
  explicit LocalStoreView(machine::Storage& storage) : storage_(storage) {}

  [[nodiscard]] u32 word(u64 address) const {
    return storage_.word((address % storage_.size()) & ~u64{3});
  }
  /// At most the size of the local store.
  [[nodiscard]] std::string bytes(u32 address, u64 size) const;
  /// Up to a null character, or the limit.
  [[nodiscard]] std::string string(u32 address, u64 limit = ~u64{0}) const;
  void write(u32 address, std::string_view bytes);
  void write_words(u32 address, std::initializer_list<u32> words);

 private:
  [[nodiscard]] std::byte& at(u64 address) const {
    return storage_.data()[(address % storage_.size()) ^ 3];
  }

  machine::Storage& storage_;
};

}  // namespace synth::runtime
