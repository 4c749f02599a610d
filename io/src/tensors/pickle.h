#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad::io {

/// A Python object as a pickle describes it. Nothing is ever imported or called.
struct PickledObject {
  enum class Kind {
    kOther,  ///< None, a float, or an integer that is too long, whose bytes are `text`.
    kInteger,
    kText,
    kSequence,    ///< A tuple or a list.
    kDict,        ///< Its items are keys and values in turn.
    kGlobal,      ///< `text` is "module.name".
    kCall,        ///< Its items are a global and a tuple of arguments.
    kPersistent,  ///< Its one item is the id of something that is stored outside the pickle.
  };

  Kind kind = Kind::kOther;
  int64_t integer = 0;
  std::string text;
  /// They may form cycles.
  std::vector<const PickledObject*> items;
};

/// Reads the part of pickle protocol 2 that a state dict needs, and refuses the rest.
class Unpickler {
 public:
  /// It refuses any global but collections.OrderedDict and those that are `allowed`.
  Unpickler(std::string_view bytes, std::filesystem::path file,
            std::function<bool(std::string_view)> allowed)
      : rest_(bytes), file_(std::move(file)), allowed_(std::move(allowed)) {}

  /// The next pickle's object. It lives as long as the Unpickler.
  const PickledObject& next();
  /// Takes bytes that come after a pickle.
  std::string_view take(uint64_t count);
  /// Little-endian.
  uint64_t take_unsigned(int bytes);

 private:
  using Kind = PickledObject::Kind;
  using Objects = std::vector<const PickledObject*>;

  void step(uint64_t opcode);
  void count_step();
  void push(PickledObject object);
  void push_long();
  void push_global();
  void push_call();
  PickledObject* pop();
  Objects pop(size_t count);
  Objects pop_to_mark();
  void extend(Kind kind, const Objects& items);
  std::string_view take_line();
  void require_valid(bool condition) const;

  std::string_view rest_;
  std::filesystem::path file_;
  std::function<bool(std::string_view)> allowed_;
  std::deque<PickledObject> objects_;
  std::vector<PickledObject*> stack_;
  std::vector<size_t> marks_;
  std::map<uint64_t, PickledObject*> memo_;
  int64_t steps_ = 0;
};

}  // namespace tapegrad::io
