#include <fmt/format.h>

#include "tapegrad/tasks/text_task.h"

namespace tapegrad::tasks {

// io::Json::dump would print a float32 with a double's digits, and cannot put spaces on one line.
std::string to_line(const io::Json& json) {
  if (json.is_number_float()) {
    const std::string digits = fmt::to_string(json.get<float>());
    return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  }
  // A byte-level token may be half a character.
  if (json.is_primitive()) return json.dump(-1, ' ', false, io::Json::error_handler_t::replace);
  std::string line;
  for (const auto& [key, value] : json.items()) {
    if (!line.empty()) line += ", ";
    if (json.is_object()) line += to_line(key) + ": ";
    line += to_line(value);
  }
  return json.is_object() ? '{' + line + '}' : '[' + line + ']';
}

}  // namespace tapegrad::tasks
