#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tapegrad/autograd/variable.h"
#include "tapegrad/core/instrument.h"

namespace tapegrad::nn {

/// How a layer fills its parameters. kNone skips the work, for weights that are about to be loaded.
enum class Init { kRandom, kNone };

/// A new parameter, as PyTorch's layers start theirs: uniform within 1 / sqrt(fan_in).
Variable uniform_parameter(const Shape& shape, int64_t fan_in, Init init);

/// Converts floating-point leaves to another such type. Those that shared a storage still do, so
/// that parameters which lie side by side stay that way.
void convert_in_place(const std::vector<Variable>& leaves, DType dtype);
/// The same for another device.
void move_in_place(const std::vector<Variable>& leaves, Device device);

/// A tree of named parameters. A module holds its children as ordinary members and registers them
/// in its constructor, so it can be neither copied nor moved. It starts in training mode.
class Module {
 public:
  Module() = default;
  virtual ~Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  /// In the order of registration, with dotted names. A tied parameter appears once.
  std::vector<std::pair<std::string, Variable>> named_parameters() const;
  std::vector<Variable> parameters() const;

  /// Visits each module below this one, with its dotted name.
  void for_each_module(const std::function<void(const std::string&, const Module&)>& visit) const;

  /// Freezes or unfreezes every parameter. Frozen ones cost no gradient work and no optimizer
  /// state.
  void set_requires_grad(bool required);

  /// The parameters' own tensors, not copies.
  NamedTensors state_dict() const;
  /// Throws if a name is missing or unknown, or if a shape differs.
  void require_loadable(const NamedTensors& tensors) const;
  /// Copies the values in, or changes nothing if they are not loadable.
  void load_state_dict(const NamedTensors& tensors);

  /// Turns dropout on or off, here and below.
  void train(bool on = true);
  void eval() { train(false); }
  bool training() const { return training_; }

  /// Converts the parameters to another floating-point type.
  void to(DType dtype) { convert_in_place(parameters(), dtype); }
  void to(Device device) { move_in_place(parameters(), device); }

  /// While it lives, a profile files ops under the module's path. A forward pass begins with one.
  class Call {
   public:
    explicit Call(const Module& module);
    ~Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

   private:
    const Module* caller_;
    OriginScope origin_;
  };

 protected:
  /// A name may have dots in it, or be empty for a child, so that a module's structure need not
  /// mirror the names in its files.
  void register_parameter(std::string name, Variable parameter);
  void register_module(std::string name, Module& child);

 private:
  struct Member {
    std::string name;
    Variable parameter;
    Module* child = nullptr;
  };

  /// The dotted name of a module somewhere below this one.
  std::optional<std::string> name_of(const Module& module) const;
  void collect(const std::string& prefix, std::vector<std::pair<std::string, Variable>>& out) const;

  std::vector<Member> members_;
  bool training_ = true;
  mutable std::atomic<uint64_t> named_for_observation_ = 0;
};

}  // namespace tapegrad::nn
