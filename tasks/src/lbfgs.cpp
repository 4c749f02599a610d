#include "lbfgs.h"

#include <cmath>
#include <deque>
#include <ranges>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::tasks {
namespace {

struct Point {
  Variable position;
  double value;
  Variable gradient;
};

/// An earlier step, the change of the gradient over it, and their dot product.
struct Secant {
  Variable step;
  Variable change;
  double curvature;
};

double dot(const Variable& a, const Variable& b) { return sum(a * b).item(); }

/// The two-loop recursion: `x` times the inverse Hessian that the secants imply.
Variable precondition(Variable x, const std::deque<Secant>& secants) {
  if (secants.empty()) return x / std::max(std::sqrt(dot(x, x)), 1.0);
  std::vector<double> shares;
  for (const auto& [step, change, curvature] : std::views::reverse(secants))
    x = x - change * shares.emplace_back(dot(step, x) / curvature);
  x = x * (secants.back().curvature / dot(secants.back().change, secants.back().change));
  for (auto share = shares.rbegin(); const auto& [step, change, curvature] : secants)
    x = x + step * (*share++ - dot(change, x) / curvature);
  return x;
}

}  // namespace

Tensor minimize(const Tensor& start, const std::function<Variable(const Variable&)>& objective) {
  constexpr int kEvaluations = 100;
  constexpr size_t kSecants = 8;
  constexpr double kSufficientDecrease = 1e-4;
  constexpr double kTolerance = 1e-6;
  const auto evaluate = [&](const Variable& position) {
    const Variable x = Variable::parameter(position.value());
    Tape tape;
    const Variable value = tape.record([&] { return objective(x); });
    tape.backward(value);
    return Point{position, value.item(), x.grad().dense()};
  };

  Point best = evaluate(start);
  std::deque<Secant> secants;
  Variable step = -precondition(best.gradient, secants);
  for (int i = 0; i < kEvaluations; ++i) {
    const double slope = dot(step, best.gradient);
    if (!(-slope > kTolerance * std::abs(best.value)) && !secants.empty()) break;
    const Point trial = evaluate(best.position + step);
    if (!(trial.value <= best.value + kSufficientDecrease * slope)) {
      step = step / 2;
      continue;
    }
    const Variable change = trial.gradient - best.gradient;
    if (const double curvature = dot(step, change); curvature > 0)
      secants.push_back({step, change, curvature});
    if (secants.size() > kSecants) secants.pop_front();
    best = trial;
    step = -precondition(best.gradient, secants);
  }
  return best.position.value();
}

}  // namespace tapegrad::tasks
