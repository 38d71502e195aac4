#include "runtime/api/blob.hpp"

#include <sstream>
#include <utility>

#include "frontend/openvino/reader.hpp"
#include "frontend/openvino/writer.hpp"
#include "system/checksum.hpp"
#include "system/error.hpp"

namespace tannin::runtime {
namespace {

constexpr std::string_view signature = "Tannin model, format ";
constexpr char format = '3';
constexpr char first_with_binaries = '2';
constexpr char first_with_checksums = '3';
// The most bytes that are asked of a stream at once, so that a damaged length costs no memory.
constexpr uint64_t piece = 1 << 24;

// Counts and sums what is written to it, and passes that on if it has a destination.
class Meter final : public std::streambuf {
 public:
  explicit Meter(std::ostream* destination) : destination_(destination) {}
  uint64_t count() const { return count_; }
  uint64_t checksum() const { return checksum_.value(); }

 protected:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    count_ += count;
    checksum_.add({bytes, static_cast<size_t>(count)});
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
  system::Checksum checksum_;
};

// Returns the .xml.
std::string write_ir(const ir::Graph& graph, Meter& bin) {
  std::ostringstream xml;
  std::ostream metered(&bin);
  frontend::openvino::write(graph.clone(), xml, metered, false);
  return std::move(xml).str();
}

std::string number(uint64_t value) { return {reinterpret_cast<const char*>(&value), sizeof(value)}; }
std::string part(std::string_view bytes) { return number(bytes.size()).append(bytes); }
std::string summed(std::string_view bytes) { return number(system::checksum_of(bytes)).append(bytes); }

// Takes a blob's fields from a stream, and sums them.
class Reader {
 public:
  explicit Reader(std::istream& stream) : stream_(stream) {}

  void fill(std::span<std::byte> destination) {
    char* bytes = reinterpret_cast<char*>(destination.data());
    require(!stream_.read(bytes, std::ssize(destination)).fail(),
            "The exported model ends early. It was cut short or damaged, or the stream is not in binary mode.");
    checksum_->add({bytes, destination.size()});
  }

  uint64_t number() {
    uint64_t value = 0;
    fill(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  std::string part() {
    std::string bytes;
    for (uint64_t left = number(); left > 0; left -= std::min(left, piece)) {
      const size_t held = bytes.size();
      bytes.resize(held + std::min(left, piece));
      fill(std::as_writable_bytes(std::span(bytes).subspan(held)));
    }
    return bytes;
  }

  void skip(uint64_t count) {
    std::vector<std::byte> bytes(std::min(count, piece));
    for (; count > 0; count -= std::min(count, piece)) fill(std::span(bytes).first(std::min(count, piece)));
  }

  /// That of the bytes since it was last taken.
  uint64_t take_checksum() { return std::exchange(checksum_, std::make_unique<system::Checksum>())->value(); }

 private:
  std::istream& stream_;
  std::unique_ptr<system::Checksum> checksum_ = std::make_unique<system::Checksum>();
};

char read_version(std::istream& stream) {
  std::string line(signature.size() + 2, '\0');
  stream.read(line.data(), std::ssize(line));
  const char version = line[signature.size()];
  require(line.starts_with(signature) && version >= '1',
          "The stream does not hold a model that Tannin exported. Compile the original and export that.");
  require(version <= format && line.ends_with('\n'),
          "The model was exported by a later version of Tannin. Upgrade, or compile the original.");
  return version;
}

void check_sum(uint64_t found, uint64_t expected, std::string_view what) {
  require(found == expected, "The exported model is damaged: the checksum of its {} is wrong. Export it again.", what);
}

ir::Graph read_graph(Reader& reader, const std::string& xml, uint64_t bin_bytes) {
  uint64_t position = 0;
  const auto read = [&](uint64_t offset, std::span<std::byte> destination) {
    require(offset >= position, "Its constants overlap.");
    reader.skip(offset - position);
    reader.fill(destination);
    position = offset + destination.size();
  };
  ir::Graph graph =
      with_context([] { return "The exported model cannot be read"; },
                   [&] { return frontend::openvino::read(xml, frontend::openvino::Bytes{bin_bytes, read}, {}); });
  read(bin_bytes, {});
  return graph;
}

std::string encode(const Binaries& binaries) {
  std::string entries;
  for (const auto& [key, binary] : binaries) entries += part(key) + part(binary);
  return summed(entries);
}

// Those of format 2 have another hash, so they are dropped too.
Binaries decode(const std::string& bytes) {
  Binaries binaries;
  const std::string entries = bytes.substr(std::min(sizeof(uint64_t), bytes.size()));
  if (!bytes.starts_with(number(system::checksum_of(entries)))) return binaries;
  std::istringstream stream(entries);
  for (Reader reader(stream); stream.peek() != EOF;) {
    std::string key = reader.part();
    binaries[std::move(key)] = reader.part();
  }
  return binaries;
}

}  // namespace

// The .xml comes first, but is only known once the weights have been read. So they are read twice, and one that is no
// longer in its file is found before anything is written.
void write_blob(std::ostream& stream, const Blob& blob, const Binaries& binaries) {
  Meter survey(nullptr);
  const std::string xml = write_ir(blob.graph, survey);
  stream << signature << format << '\n'
         << summed(part(Any(blob.settings).as<std::string>()) + part(xml) + number(survey.count()));
  Meter bin(&stream);
  write_ir(blob.graph, bin);
  stream << number(bin.checksum()) << part(encode(binaries));
  require(!stream.fail(), "The model could not be written to the stream.");
}

Blob read_blob(std::istream& stream) {
  const char version = read_version(stream);
  const bool has_checksums = version >= first_with_checksums;
  Reader reader(stream);
  const uint64_t expected = has_checksums ? reader.number() : 0;
  reader.take_checksum();
  const std::string settings = reader.part();
  const std::string xml = reader.part();
  const uint64_t bin_bytes = reader.number();
  if (has_checksums) check_sum(reader.take_checksum(), expected, "layers and settings");

  Blob blob{read_graph(reader, xml, bin_bytes), Any(settings).as<AnyMap>()};
  const uint64_t of_weights = reader.take_checksum();
  if (has_checksums) check_sum(of_weights, reader.number(), "weights");
  if (version >= first_with_binaries) blob.binaries = std::make_shared<const Binaries>(decode(reader.part()));
  return blob;
}

}  // namespace tannin::runtime
