// The file is a sequence of TFRecords. Each holds a tensorflow.Event, as a protocol buffer.

#include "event_file.h"

#include <bit>
#include <chrono>
#include <protozero/pbf_writer.hpp>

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

// The fields of Event, of its Summary, and of a Summary's Value.
constexpr int kWallTime = 1;
constexpr int kStep = 2;
constexpr int kFileVersion = 3;
constexpr int kSummary = 5;
constexpr int kValue = 1;
constexpr int kTag = 1;
constexpr int kSimpleValue = 2;

/// An Event with the time, and the fields that `add_fields` gives it.
std::string event_record(const std::function<void(protozero::pbf_writer&)>& add_fields) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  std::string event;
  protozero::pbf_writer writer(event);
  writer.add_double(kWallTime, now.count());
  add_fields(writer);
  const std::string length = bytes_of(uint64_t{event.size()});
  return length + masked_crc32c(length) + event + masked_crc32c(event);
}

std::string scalars_record(int64_t step, const Metrics& metrics) {
  return event_record([&](protozero::pbf_writer& event) {
    event.add_int64(kStep, step);
    protozero::pbf_writer summary(event, kSummary);
    for (const auto& [name, value] : metrics) {
      if (name == "step") continue;
      protozero::pbf_writer scalar(summary, kValue);
      scalar.add_string(kTag,
                        name.starts_with("eval_") ? "eval/" + name.substr(5) : "train/" + name);
      scalar.add_float(kSimpleValue, static_cast<float>(value));
    }
  });
}

}  // namespace

EventFile::EventFile(const std::filesystem::path& output_dir, const std::vector<Metrics>& earlier)
    : path_(output_dir / "runs/events.out.tfevents.tapegrad") {
  std::string records = event_record(
      [](protozero::pbf_writer& event) { event.add_string(kFileVersion, "brain.Event:2"); });
  for (const Metrics& line : earlier)
    records += scalars_record(static_cast<int64_t>(line.at("step")), line);
  io::write_file(path_, records);
}

void EventFile::add(int64_t step, const Metrics& metrics) const {
  io::append_to_file(path_, scalars_record(step, metrics));
}

}  // namespace tapegrad::train
