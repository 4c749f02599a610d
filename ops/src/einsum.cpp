#include "tapegrad/ops/einsum.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <string>

#include "checks.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/matmul.h"
#include "tapegrad/ops/reduction.h"
#include "tapegrad/ops/views.h"

namespace tapegrad {
namespace {

constexpr std::string_view kEllipsis = "...";

bool contains(const std::string& labels, char label) {
  return labels.find(label) != std::string::npos;
}

/// A tensor with a label on each axis.
struct Labelled {
  Variable x;
  std::string labels;

  int axis_of(char label) const { return static_cast<int>(labels.find(label)); }

  Variable in_order(const std::string& order) const {
    Axes axes;
    for (const char label : order) axes.push_back(axis_of(label));
    return order == labels ? x : permute(x, axes);
  }

  /// With an axis for each of `order`, of size 1 for the labels that it lacks.
  Variable spread_over(const std::string& order) const {
    std::string own;
    Shape shape;
    for (const char label : order) {
      if (contains(labels, label)) own += label;
      shape.push_back(contains(labels, label) ? x.size(axis_of(label)) : 1);
    }
    return reshape(in_order(own), shape);
  }
};

/// The axes under an ellipsis are labelled with digits, ending in '0', so that those of both
/// operands line up from the right.
std::string ellipsis_labels(int64_t count) {
  std::string labels;
  while (count > 0) labels += static_cast<char>('0' + --count);
  return labels;
}

std::string expand_ellipsis(std::string_view equation, std::string term,
                            const std::string& labels) {
  std::string letters = term;
  if (const size_t at = term.find(kEllipsis); at != std::string::npos) {
    letters.erase(at, kEllipsis.size());
    term.replace(at, kEllipsis.size(), labels);
  }
  require(std::ranges::all_of(letters, [](unsigned char c) { return std::isalpha(c) != 0; }),
          "einsum: \"{}\" is not of the form \"ij,jk->ik\"", equation);
  return term;
}

Labelled parse_operand(std::string_view equation, const std::string& term, const Variable& x) {
  const int64_t unnamed = x.rank() - (std::ssize(term) - std::ssize(kEllipsis));
  Labelled operand{x, expand_ellipsis(equation, term, ellipsis_labels(unnamed))};
  require(std::ssize(operand.labels) == x.rank(), "einsum: \"{}\" does not fit a tensor of {}",
          term, x.shape());

  for (int second = 1; second < std::ssize(operand.labels); ++second) {
    const char label = operand.labels[second];
    const int first = operand.axis_of(label);
    if (first == second) continue;
    require(operand.x.size(first) == operand.x.size(second),
            "einsum: '{}' is repeated in \"{}\" on axes of different sizes in {}", label, term,
            x.shape());
    operand.x = diagonal(operand.x, first, second);
    operand.labels.erase(second, 1).erase(first, 1).push_back(label);
    second = 0;
  }
  return operand;
}

struct Equation {
  Labelled a;
  Labelled b;
  std::string result;
};

Equation parse(std::string_view equation, const Variable& a, const Variable& b) {
  std::string text(equation);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string inputs = text.substr(0, arrow);
  const size_t comma = inputs.find(',');
  require(comma != std::string::npos, "einsum: \"{}\" must have two operands", equation);
  Equation parsed{parse_operand(equation, inputs.substr(0, comma), a),
                  parse_operand(equation, inputs.substr(comma + 1), b)};

  const auto digits = [](const Labelled& operand) {
    return std::ranges::count_if(operand.labels, [](char label) { return label <= '9'; });
  };
  const std::string ellipsis = ellipsis_labels(std::max(digits(parsed.a), digits(parsed.b)));
  if (arrow == std::string::npos) {
    std::ranges::copy_if(inputs, std::back_inserter(parsed.result), [&](char label) {
      return label >= 'A' && std::ranges::count(inputs, label) == 1;
    });
    std::ranges::sort(parsed.result);
    parsed.result.insert(0, ellipsis);
  } else {
    parsed.result = expand_ellipsis(equation, text.substr(arrow + 2), ellipsis);
  }
  for (const char label : parsed.result) {
    require(std::ranges::count(parsed.result, label) == 1 &&
                contains(parsed.a.labels + parsed.b.labels, label),
            "einsum: '{}' in the result of \"{}\" is repeated or in no operand", label, equation);
  }
  return parsed;
}

/// Sums over the labels that are not in `needed`.
void sum_unneeded(Labelled& operand, const std::string& needed) {
  Axes axes;
  for (const char label : operand.labels) {
    if (!contains(needed, label)) axes.push_back(operand.axis_of(label));
  }
  if (!axes.empty()) operand.x = sum(operand.x, axes);
  std::erase_if(operand.labels, [&](char label) { return !contains(needed, label); });
}

}  // namespace

Variable einsum(std::string_view equation, const Variable& a, const Variable& b) {
  require_same_floats("einsum", {a, b});
  Equation parsed = parse(equation, a, b);
  auto& [left, right, result] = parsed;
  sum_unneeded(left, right.labels + result);
  sum_unneeded(right, left.labels + result);

  // What is left is a product of [batch, rows, inner] by [batch, inner, columns].
  std::map<char, int64_t> sizes;
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
  for (const char label : left.labels) {
    sizes[label] = left.x.size(left.axis_of(label));
    (!contains(right.labels, label) ? rows : contains(result, label) ? batch : inner) += label;
  }
  for (const char label : right.labels) {
    const int64_t size = right.x.size(right.axis_of(label));
    int64_t& known = sizes.try_emplace(label, size).first->second;
    require(known == size || known == 1 || size == 1,
            "einsum: in \"{}\" on {} and {}, sizes {} and {} differ", equation, a.shape(),
            b.shape(), known, size);
    if (known == 1) known = size;
    if (!contains(left.labels, label)) columns += label;
  }

  const auto shape_of = [&](const std::string& labels) {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes[label]);
    return shape;
  };
  if (inner.empty()) return left.spread_over(result) * right.spread_over(result);

  const auto matrices = [&](const Labelled& operand, const std::string& down,
                            const std::string& across) {
    const std::string order = batch + down + across;
    return reshape(broadcast_to(operand.in_order(order), shape_of(order)),
                   shape_of(batch).append(shape_of(down).numel()).append(shape_of(across).numel()));
  };
  const Variable product = matmul(matrices(left, rows, inner), matrices(right, inner, columns));
  const std::string labels = batch + rows + columns;
  return Labelled{reshape(product, shape_of(labels)), labels}.in_order(result);
}

}  // namespace tapegrad
