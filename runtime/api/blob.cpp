#include "runtime/api/blob.hpp"

#include <sstream>

#include "frontend/openvino/reader.hpp"
#include "frontend/openvino/writer.hpp"
#include "system/error.hpp"

namespace tannin::runtime {
namespace {

constexpr std::string_view signature = "Tannin model, format ";
constexpr char format = '2';

// Counts what is written to it, and passes that on if it has a destination.
class Meter final : public std::streambuf {
 public:
  explicit Meter(std::ostream* destination) : destination_(destination) {}
  uint64_t count() const { return count_; }

 protected:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    count_ += count;
    return destination_ == nullptr || destination_->write(bytes, count) ? count : 0;
  }
  int_type overflow(int_type character) override {
    const char byte = traits_type::to_char_type(character);
    return xsputn(&byte, 1) == 1 ? character : traits_type::eof();
  }
  pos_type seekoff(off_type /*offset*/, std::ios::seekdir /*from*/, std::ios::openmode /*side*/) override {
    return static_cast<off_type>(count_);
  }

 private:
  std::ostream* destination_;
  uint64_t count_ = 0;
};

// Returns the .xml and the length of the .bin.
std::pair<std::string, uint64_t> write_ir(const ir::Graph& graph, std::ostream* bin) {
  std::ostringstream xml;
  Meter meter(bin);
  std::ostream metered(&meter);
  frontend::openvino::write(graph.clone(), xml, metered, false);
  return {std::move(xml).str(), meter.count()};
}

void write_number(std::ostream& stream, uint64_t number) {
  stream.write(reinterpret_cast<const char*>(&number), sizeof(number));
}

void write_part(std::ostream& stream, std::string_view part) {
  write_number(stream, part.size());
  stream << part;
}

void check(const std::istream& stream) {
  require(!stream.fail(), "The exported model ends early. It was cut short, or the stream is not in binary mode.");
}

uint64_t read_number(std::istream& stream) {
  uint64_t number = 0;
  check(stream.read(reinterpret_cast<char*>(&number), sizeof(number)));
  return number;
}

// It grows only as bytes arrive, so a damaged length costs no memory.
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
  std::string part = read_bytes(stream, read_number(stream));
  check(stream);
  return part;
}

// A hash of the rest, and then each key and its binary.
std::string encode(const Binaries& binaries) {
  std::ostringstream entries;
  for (const auto& [key, binary] : binaries) {
    write_part(entries, key);
    write_part(entries, binary);
  }
  return fmt::format("{:016x}{}", std::hash<std::string_view>()(entries.view()), entries.view());
}

Binaries decode(const std::string& part) {
  Binaries binaries;
  const std::string entries = part.substr(std::min<size_t>(16, part.size()));
  if (!part.starts_with(fmt::format("{:016x}", std::hash<std::string_view>()(entries)))) return binaries;
  for (std::istringstream stream(entries); stream.peek() != EOF;) {
    std::string key = read_part(stream);
    binaries[std::move(key)] = read_part(stream);
  }
  return binaries;
}

}  // namespace

// The .xml comes first, but is only known once the weights have been read. So they are read twice, and one that is no
// longer in its file is found before anything is written.
void write_blob(std::ostream& stream, const Blob& blob, const Binaries& binaries) {
  const auto [xml, bin_bytes] = write_ir(blob.graph, nullptr);
  stream << signature << format << '\n';
  write_part(stream, Any(blob.settings).as<std::string>());
  write_part(stream, xml);
  write_number(stream, bin_bytes);
  write_ir(blob.graph, &stream);
  write_part(stream, encode(binaries));
  require(!stream.fail(), "The model could not be written to the stream.");
}

Blob read_blob(std::istream& stream) {
  const std::string line = read_bytes(stream, signature.size() + 2);
  require(line.starts_with(signature),
          "The stream does not hold a model that Tannin exported. Compile the original and export that.");
  check(stream);
  const char version = line[signature.size()];
  require(version >= '1' && version <= format && line.ends_with('\n'),
          "The model was exported by a later version of Tannin. Upgrade, or compile the original.");
  AnyMap settings = Any(read_part(stream)).as<AnyMap>();
  const std::string xml = read_part(stream);

  const uint64_t bin_bytes = read_number(stream);
  uint64_t position = 0;
  const auto read = [&](uint64_t offset, std::span<std::byte> destination) {
    require(offset >= position, "Its constants overlap.");
    const auto gap = static_cast<std::streamsize>(std::min<uint64_t>(offset - position, uint64_t{1} << 62));
    if (stream.ignore(gap).gcount() != gap) stream.setstate(std::ios::failbit);
    check(stream.read(reinterpret_cast<char*>(destination.data()), std::ssize(destination)));
    position = offset + destination.size();
  };
  ir::Graph graph =
      with_context([] { return "The exported model"; },
                   [&] { return frontend::openvino::read(xml, frontend::openvino::Bytes{bin_bytes, read}, {}); });
  read(bin_bytes, {});
  return {std::move(graph), std::move(settings),
          version == '1' ? nullptr : std::make_shared<const Binaries>(decode(read_part(stream)))};
}

}  // namespace tannin::runtime
