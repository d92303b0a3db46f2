#include "runtime/local_store_view.hpp"

#include <algorithm>

#include "support/bytes.hpp"

namespace synth::runtime {

std::string LocalStoreView::bytes(u32 address, u64 size) const {
  std::string text(std::min(size, storage_.size()), '\0');
  for (std::size_t i = 0; i < text.size(); ++i) text[i] = static_cast<char>(at(address + i));
  return text;
}

std::string LocalStoreView::string(u32 address, u64 limit) const {
  u64 size = 0;
  while (size < std::min(limit, storage_.size()) && at(address + size) != std::byte{0}) ++size;
  return bytes(address, size);
}

void LocalStoreView::write(u32 address, std::string_view bytes) {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    at(address + i) = static_cast<std::byte>(bytes[i]);
    storage_.note_write((address + i) % storage_.size(), 1);
  }
}

void LocalStoreView::write_words(u32 address, std::initializer_list<u32> words) {
  std::string bytes(4 * words.size(), '\0');
  for (std::size_t i = 0; const u32 word : words)
    write_bytes(&bytes[4 * i++], 4, std::endian::big, word);
  write(address, bytes);
}

}  // namespace synth::runtime
