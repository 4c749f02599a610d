#pragma once

#include "tapegrad/tasks/evaluation.h"

namespace tapegrad::train {

/// Users' text for a page: markup and control characters show as they are, and past `longest`
/// characters it is cut.
std::string in_html(std::string_view text, int64_t longest = INT64_MAX);

struct Series {
  std::string name;
  std::vector<std::pair<double, double>> points;
};

// These give inline SVG, styled by the page.
std::string line_chart(const std::vector<Series>& all, std::string_view x_name);
/// Of expected against predicted scores, on one scale unless those are cosines.
std::string scatter_chart(const std::vector<std::pair<double, double>>& scores,
                          bool predicts_cosines);
std::string confusion_chart(const tasks::Evaluation::Confusion& confusion);

}  // namespace tapegrad::train
