#include "report/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tapegrad/core/error.h"
#include "tapegrad/io/text.h"

namespace tapegrad::train {
namespace {

/// The classes c0, c1 and so on of the page's style sheet.
constexpr size_t kColors = 5;

using Points = std::vector<std::pair<double, double>>;

/// Maps values to pixels, with ends and ticks at round numbers.
class Axis {
 public:
  Axis(const std::vector<double>& values, double first_pixel, double last_pixel)
      : first_pixel_(first_pixel), last_pixel_(last_pixel) {
    const auto [least, most] = std::ranges::minmax(values);
    const double range = std::max({most - least, std::abs(most) * 1e-3, 1e-9});
    const double magnitude = std::pow(10, std::floor(std::log10(range)));
    tick_ = magnitude * (range < 2 * magnitude ? 0.2 : range < 4 * magnitude ? 0.5 : 1);
    if (range > 7 * tick_) tick_ *= range < 2 * magnitude ? 2.5 : 2;
    low_ = std::floor(least / tick_);
    high_ = std::max(std::ceil(most / tick_), low_ + 1);
  }

  double operator()(double value) const {
    return std::lerp(first_pixel_, last_pixel_, (value / tick_ - low_) / (high_ - low_));
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; i <= high_ - low_; ++i) values.push_back((low_ + i) * tick_);
    return values;
  }

 private:
  double first_pixel_;
  double last_pixel_;
  double tick_;
  double low_;  // In ticks, as is the next.
  double high_;
};

constexpr double kLeft = 56;
constexpr double kRight = 444;
constexpr double kTop = 14;

/// Opens an SVG with a grid.
std::string chart_frame(const Axis& x, const Axis& y, double bottom, std::string_view x_name) {
  std::string svg = fmt::format(R"(<svg viewBox="0 0 460 {}" role="img">)", bottom + 40);
  for (const double tick : y.ticks()) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {2:.1f}H{1}"/><text x="{3}" y="{2:.1f}" class="end">{4:.6g}</text>)",
        kLeft, kRight, y(tick), kLeft - 6, tick);
  }
  for (const double tick : x.ticks()) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}">{:.8g}</text>)", x(tick), bottom + 14, tick);
  }
  return svg +
         fmt::format(R"(<text x="{}" y="{}">{}</text>)", (kLeft + kRight) / 2, bottom + 32, x_name);
}

/// The means of runs of points, if there are more than a chart has room for.
Points thinned(const Points& points) {
  constexpr size_t kMaxPoints = 400;
  const size_t run = (points.size() + kMaxPoints - 1) / kMaxPoints;
  Points means;
  for (size_t first = 0; first < points.size(); first += run) {
    const auto some = std::span(points).subspan(first, std::min(run, points.size() - first));
    auto& [x, y] = means.emplace_back();
    for (const auto& point : some) {
      x += point.first / static_cast<double>(some.size());
      y += point.second / static_cast<double>(some.size());
    }
  }
  return means;
}

}  // namespace

std::string in_html(std::string_view text, int64_t longest) {
  const size_t end = std::min(io::byte_offset(text, longest), text.size());
  std::string html;
  for (const char byte : escape_controls(text.substr(0, end))) {
    if (std::string_view("&<>\"'").find(byte) != std::string_view::npos) {
      html += fmt::format("&#{};", static_cast<int>(byte));
    } else {
      html += byte;
    }
  }
  return end < text.size() ? html + "…" : html;
}

std::string line_chart(const std::vector<Series>& all, std::string_view x_name) {
  constexpr double kBottom = 220;
  constexpr size_t kMaxMarked = 30;
  std::vector<double> xs{0};
  std::vector<double> ys;
  for (const Series& series : all) {
    for (const auto& [x, y] : thinned(series.points)) {
      xs.push_back(x);
      ys.push_back(y);
    }
  }
  const Axis x(xs, kLeft, kRight);
  const Axis y(ys, kBottom, kTop);

  std::string svg = chart_frame(x, y, kBottom, x_name);
  std::string legend;
  for (size_t i = 0; i < all.size(); ++i) {
    const Points points = thinned(all[i].points);
    std::string path;
    std::string marks;
    for (const auto& [at, value] : points) {
      path += fmt::format("{:.1f},{:.1f} ", x(at), y(value));
      if (points.size() > kMaxMarked) continue;
      marks +=
          fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"><title>{:.4g}</title></circle>)",
                      x(at), y(value), value);
    }
    svg += fmt::format(R"(<g class="c{}"><polyline points="{}"/>{}</g>)", i % kColors, path, marks);
    legend += fmt::format(R"(<span class="c{}">● {}</span>)", i % kColors, in_html(all[i].name));
  }
  return fmt::format("<figure>{}</svg><figcaption>{}</figcaption></figure>", svg, legend);
}

std::string scatter_chart(const Points& scores, bool predicts_cosines) {
  constexpr double kBottom = kTop + kRight - kLeft;
  constexpr size_t kMaxDots = 2000;
  std::vector<double> across;
  std::vector<double> up;
  for (const auto& [expected, predicted] : scores) {
    across.insert(across.end(), {expected, predicts_cosines ? expected : predicted});
    up.insert(up.end(), {predicted, predicts_cosines ? predicted : expected});
  }
  const Axis x(across, kLeft, kRight);
  const Axis y(up, kBottom, kTop);

  std::string svg = chart_frame(x, y, kBottom, "expected");
  if (!predicts_cosines)
    svg += fmt::format(R"(<path class="grid" d="M{} {}L{} {}"/>)", kLeft, kBottom, kRight, kTop);
  svg += R"(<g class="c0" opacity=".4">)";
  for (size_t i = 0; i < scores.size(); i += (scores.size() + kMaxDots - 1) / kMaxDots) {
    svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2"/>)", x(scores[i].first),
                       y(scores[i].second));
  }
  return fmt::format("<figure>{}</g></svg><figcaption>Up: {}</figcaption></figure>", svg,
                     predicts_cosines ? "cosine" : "predicted");
}

std::string confusion_chart(const tasks::Evaluation::Confusion& confusion) {
  constexpr int64_t kLongestLabel = 32;
  const int64_t count = std::ssize(confusion.labels);
  const bool has_numbers = count <= 16;
  const int64_t cell =
      has_numbers ? std::clamp<int64_t>(240 / count, 46, 80) : std::max<int64_t>(740 / count, 11);
  const int64_t font = has_numbers ? 13 : std::min<int64_t>(cell - 1, 12);
  int64_t longest = 1;
  for (const std::string& label : confusion.labels)
    longest = std::max(longest, io::count_characters(label));
  const int64_t margin = std::min(longest, kLongestLabel + 1) * font * 6 / 10 + 12;
  const int64_t size = margin + count * cell + 1;

  std::string svg = fmt::format(
      R"(<svg viewBox="0 0 {0} {0}" width="{0}" style="font-size:{1}px" role="img"><path class="grid" d="M{2} {2}h{3}v{3}h-{3}z"/>)",
      size, font, margin, count * cell);
  for (int64_t i = 0; i < count; ++i) {
    svg += fmt::format(
        R"svg(<text x="{0}" y="{1}" class="end">{2}</text><text transform="translate({1} {0})rotate(-90)" class="start">{2}</text>)svg",
        margin - 6, margin + i * cell + cell / 2, in_html(confusion.labels[i], kLongestLabel));
  }

  std::vector<double> row_totals(count);
  for (const auto& [place, times] : confusion.counts)
    row_totals[place.first] += static_cast<double>(times);
  for (const auto& [place, times] : confusion.counts) {
    const auto [row, column] = place;
    // The root keeps a rare confusion visible.
    const double shade = std::sqrt(static_cast<double>(times) / row_totals[row]);
    svg += fmt::format(
        R"(<rect class="c{0}" x="{1}" y="{2}" width="{3}" height="{3}" opacity="{4:.2f}"><title>{5} → {6}: {7}</title></rect>)",
        row == column ? 0 : 1, margin + column * cell, margin + row * cell, cell, shade,
        in_html(confusion.labels[row]), in_html(confusion.labels[column]), times);
    if (!has_numbers) continue;
    svg += fmt::format(R"(<text x="{}" y="{}" class="{}">{}</text>)",
                       margin + column * cell + cell / 2, margin + row * cell + cell / 2,
                       shade > 0.7 ? "light" : "dark", times);
  }
  return svg + "</svg>";
}

}  // namespace tapegrad::train
