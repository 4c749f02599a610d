// The file is a sequence of TFRecords. Each holds a tensorflow.Event, as a protocol buffer.

#include "event_file.h"

#include <bit>
#include <chrono>

#include "tapegrad/io/files.h"

namespace tapegrad::train {
namespace {

static_assert(std::endian::native == std::endian::little);

std::string bytes_of(auto value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

std::string masked_crc32c(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1));
  }
  return bytes_of(std::rotr(~crc, 15) + 0xA282EAD8);
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

// A field is its number and wire type, and then its value.
std::string field(int number, int64_t value) { return varint(number << 3) + varint(value); }
std::string field(int number, double value) { return varint(number << 3 | 1) + bytes_of(value); }
std::string field(int number, float value) { return varint(number << 3 | 5) + bytes_of(value); }
std::string field(int number, const std::string& value) {
  return varint(number << 3 | 2) + varint(value.size()) + value;
}

// The fields of Event, of its Summary, and of a Summary's Value.
constexpr int kWallTime = 1;
constexpr int kStep = 2;
constexpr int kFileVersion = 3;
constexpr int kSummary = 5;
constexpr int kValue = 1;
constexpr int kTag = 1;
constexpr int kSimpleValue = 2;

std::string event_record(const std::string& fields) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const std::string event = field(kWallTime, now.count()) + fields;
  const std::string length = bytes_of(uint64_t{event.size()});
  return length + masked_crc32c(length) + event + masked_crc32c(event);
}

std::string scalars_record(int64_t step, const Metrics& metrics) {
  std::string summary;
  for (const auto& [name, value] : metrics) {
    if (name == "step") continue;
    const std::string tag = name.starts_with("eval_") ? "eval/" + name.substr(5) : "train/" + name;
    summary += field(kValue, field(kTag, tag) + field(kSimpleValue, static_cast<float>(value)));
  }
  return event_record(field(kStep, step) + field(kSummary, summary));
}

}  // namespace

EventFile::EventFile(const std::filesystem::path& output_dir, const std::vector<Metrics>& earlier)
    : path_(output_dir / "runs/events.out.tfevents.tapegrad") {
  std::string records = event_record(field(kFileVersion, std::string("brain.Event:2")));
  for (const Metrics& line : earlier)
    records += scalars_record(static_cast<int64_t>(line.at("step")), line);
  io::write_file(path_, records);
}

void EventFile::add(int64_t step, const Metrics& metrics) const {
  io::append_to_file(path_, scalars_record(step, metrics));
}

}  // namespace tapegrad::train
