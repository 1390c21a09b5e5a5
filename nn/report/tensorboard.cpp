// An event file is a series of TFRecords, each of which holds an Event as a protocol buffer.
#include <weft/nn/report/tensorboard.h>

#include <bit>

namespace weft {
namespace {

// The numbers of fields, from TensorBoard's event.proto and summary.proto.
namespace event_field {
constexpr int wall_time = 1, step = 2, file_version = 3, summary = 5, session_log = 7;
}
constexpr int summary_value = 1, value_tag = 1, value_simple_value = 2, session_log_status = 1;

template <class Number>
std::string bytes_of(Number number) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

// A field begins with its number, and three bits that say how its value is written.
std::string field(int number, int64_t value) { return varint(number << 3) + varint(value); }
std::string field(int number, double value) { return varint(number << 3 | 1) + bytes_of(value); }
std::string field(int number, float value) { return varint(number << 3 | 5) + bytes_of(value); }
std::string field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

/// CRC-32C, which is not zlib's CRC, masked as TFRecord asks.
std::string checksum(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82F63B78;
  }
  return bytes_of<std::uint32_t>(std::rotr(~crc, 15) + 0xA282EAD8);
}

std::string event(double wall_time, int64_t step, const std::string& what) {
  const std::string message =
      field(event_field::wall_time, wall_time) + field(event_field::step, step) + what;
  const std::string size = bytes_of<std::uint64_t>(message.size());
  return size + checksum(size) + message + checksum(message);
}

std::string scalar(const std::string& name, double value) {
  return field(summary_value,
               field(value_tag, name) + field(value_simple_value, static_cast<float>(value)));
}

}  // namespace

std::string opening_events(double wall_time) {
  constexpr int64_t start = 1;
  return event(wall_time, 0, field(event_field::file_version, "brain.Event:2")) +
         event(wall_time, 0, field(event_field::session_log, field(session_log_status, start)));
}

std::string scalars_event(const LogEntry& entry) {
  std::string summary = scalar("epoch", static_cast<double>(entry.epoch));
  for (const auto& [name, value] : entry.metrics) summary += scalar(name, value);
  return event(entry.wall_time, entry.step, field(event_field::summary, summary));
}

}  // namespace weft
