#include "tensors/pickle.h"

#include <cstring>

#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

/// A tensor takes about thirty, and each takes a bounded amount of memory beside its bytes.
constexpr int64_t kMaxSteps = 1 << 21;
constexpr std::string_view kOrderedDict = "collections.OrderedDict";

enum Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8A,
};

}  // namespace

const PickledObject& Unpickler::next() {
  require(!rest_.empty() && take_unsigned(1) == kProto, "{} is not a file that torch.save wrote",
          file_);
  const uint64_t protocol = take_unsigned(1);
  require(protocol == 2, "{} has pickle protocol {}; only 2, torch.save's default, can be read",
          file_, protocol);
  memo_.clear();
  for (uint64_t opcode = take_unsigned(1); opcode != kStop; opcode = take_unsigned(1)) step(opcode);
  require_valid(stack_.size() == 1 && marks_.empty());
  return *pop();
}

void Unpickler::count_step() {
  require(++steps_ <= kMaxSteps, "{}: its pickle is far too long for a state dict", file_);
}

void Unpickler::step(uint64_t opcode) {
  count_step();
  const auto push_integer = [&](auto value) {
    push({Kind::kInteger, static_cast<int64_t>(value)});
  };
  const auto push_text = [&](int length_bytes) {
    push({.kind = Kind::kText, .text = std::string(take(take_unsigned(length_bytes)))});
  };
  switch (opcode) {
    case kNone: return push({});
    case kBinFloat: take(sizeof(double)); return push({});
    case kNewFalse: return push_integer(0);
    case kNewTrue: return push_integer(1);
    case kBinInt1: return push_integer(take_unsigned(1));
    case kBinInt2: return push_integer(take_unsigned(2));
    case kBinInt: return push_integer(static_cast<int32_t>(take_unsigned(4)));
    case kLong1: return push_long();
    case kShortBinString: return push_text(1);
    case kBinUnicode: return push_text(4);

    case kMark: return marks_.push_back(stack_.size());
    case kEmptyList:
    case kEmptyTuple: return push({Kind::kSequence});
    case kTuple: return push({.kind = Kind::kSequence, .items = pop_to_mark()});
    case kTuple1:
    case kTuple2:
    case kTuple3: return push({.kind = Kind::kSequence, .items = pop(opcode - kTuple1 + 1)});
    case kAppend: return extend(Kind::kSequence, pop(1));
    case kAppends: return extend(Kind::kSequence, pop_to_mark());
    case kEmptyDict: return push({Kind::kDict});
    case kSetItem: return extend(Kind::kDict, pop(2));
    case kSetItems: return extend(Kind::kDict, pop_to_mark());
    // A state dict's attributes hold only the versions of its modules.
    case kBuild: pop(); return extend(Kind::kDict, {});

    case kGlobal: return push_global();
    case kReduce: return push_call();
    case kBinPersId: return push({.kind = Kind::kPersistent, .items = pop(1)});

    case kBinPut:
    case kLongBinPut:
      require_valid(!stack_.empty());
      memo_[take_unsigned(opcode == kBinPut ? 1 : 4)] = stack_.back();
      return;
    case kBinGet:
    case kLongBinGet: {
      const auto entry = memo_.find(take_unsigned(opcode == kBinGet ? 1 : 4));
      require_valid(entry != memo_.end());
      return stack_.push_back(entry->second);
    }
    default:
      fail("{}: its pickle has the opcode {:#04x}, which a state dict does not need", file_,
           opcode);
  }
}

void Unpickler::push(PickledObject object) {
  stack_.push_back(&objects_.emplace_back(std::move(object)));
}

/// In two's complement, of any length.
void Unpickler::push_long() {
  const std::string_view bytes = take(take_unsigned(1));
  if (bytes.size() > sizeof(int64_t)) return push({.text = std::string(bytes)});
  int64_t value = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
  bytes.copy(reinterpret_cast<char*>(&value), bytes.size());
  push({Kind::kInteger, value});
}

void Unpickler::push_global() {
  const std::string_view module = take_line();
  const std::string name = fmt::format("{}.{}", module, take_line());
  require(name == kOrderedDict || allowed_(name),
          "{}: its pickle asks for {:?}, which is refused: only a state dict of tensors is read",
          file_, name.substr(0, 100));
  push({.kind = Kind::kGlobal, .text = name});
}

void Unpickler::push_call() {
  const Objects call = pop(2);
  require_valid(call[0]->kind == Kind::kGlobal && call[1]->kind == Kind::kSequence);
  if (call[0]->text != kOrderedDict) return push({.kind = Kind::kCall, .items = call});
  // Python 3 sets the items afterwards. Python 2 passes a list of pairs.
  Objects items;
  for (const PickledObject* pairs : call[1]->items) {
    count_step();
    for (const PickledObject* pair : pairs->items) {
      count_step();
      require_valid(pair->kind == Kind::kSequence && pair->items.size() == 2);
      items.insert(items.end(), pair->items.begin(), pair->items.end());
    }
  }
  push({.kind = Kind::kDict, .items = std::move(items)});
}

PickledObject* Unpickler::pop() {
  require_valid(stack_.size() > (marks_.empty() ? 0 : marks_.back()));
  PickledObject* const object = stack_.back();
  stack_.pop_back();
  return object;
}

Unpickler::Objects Unpickler::pop(size_t count) {
  Objects objects(count);
  while (count > 0) objects[--count] = pop();
  return objects;
}

Unpickler::Objects Unpickler::pop_to_mark() {
  require_valid(!marks_.empty());
  Objects objects = pop(stack_.size() - marks_.back());
  marks_.pop_back();
  return objects;
}

void Unpickler::extend(Kind kind, const Objects& items) {
  PickledObject* const container = pop();
  require_valid(container->kind == kind && (kind != Kind::kDict || items.size() % 2 == 0));
  container->items.insert(container->items.end(), items.begin(), items.end());
  stack_.push_back(container);
}

std::string_view Unpickler::take(uint64_t count) {
  require(count <= rest_.size(), "{} is cut short", file_);
  const std::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return bytes;
}

uint64_t Unpickler::take_unsigned(int bytes) {
  uint64_t value = 0;
  std::memcpy(&value, take(bytes).data(), bytes);
  return value;
}

std::string_view Unpickler::take_line() {
  const std::string_view line = take(rest_.find('\n'));
  take(1);
  return line;
}

void Unpickler::require_valid(bool condition) const {
  require(condition, "{}: its pickle is damaged, or is not that of a state dict", file_);
}

}  // namespace tapegrad::io
