#include "runtime/api/blob.hpp"

#include <sstream>

#include "frontend/openvino/writer.hpp"
#include "frontend/reader.hpp"
#include "system/error.hpp"

namespace tannin::runtime {
namespace {

constexpr std::string_view signature = "Tannin model, format 1\n";

void write_part(std::ostream& stream, std::string_view part) {
  const uint64_t length = part.size();
  stream.write(reinterpret_cast<const char*>(&length), sizeof(length)) << part;
}

/// It grows only as bytes arrive, so a damaged length costs no memory.
std::string read_bytes(std::istream& stream, uint64_t count) {
  constexpr uint64_t piece = 1 << 24;
  std::string bytes;
  while (bytes.size() < count && stream) {
    const size_t held = bytes.size();
    bytes.resize(held + std::min(piece, count - held));
    stream.read(&bytes[held], static_cast<std::streamsize>(bytes.size() - held));
  }
  return bytes;
}

std::string read_part(std::istream& stream) {
  uint64_t length = 0;
  stream.read(reinterpret_cast<char*>(&length), sizeof(length));
  std::string part = read_bytes(stream, length);
  require(!stream.fail(), "The exported model ends early. It was cut short, or the stream is not in binary mode.");
  return part;
}

}  // namespace

void write_blob(std::ostream& stream, const Blob& blob) {
  std::ostringstream xml;
  std::ostringstream bin;
  frontend::openvino::write(blob.graph.clone(), xml, bin, false);
  stream << signature;
  write_part(stream, Any(blob.settings).as<std::string>());
  write_part(stream, xml.view());
  write_part(stream, bin.view());
  require(!stream.fail(), "The model could not be written to the stream.");
}

Blob read_blob(std::istream& stream) {
  require(
      read_bytes(stream, signature.size()) == signature,
      "The stream does not hold a model that this version of Tannin exported. Compile the original and export that.");
  AnyMap settings = Any(read_part(stream)).as<AnyMap>();
  const std::string xml = read_part(stream);
  const std::string bin = read_part(stream);
  return {frontend::read_model_from_memory(xml, Tensor(element::u8, {bin.size()}, bin.data())), std::move(settings)};
}

}  // namespace tannin::runtime
