#include <fmt/format.h>
#include <weft/nn/report/curves.h>
#include <weft/nn/report/svg.h>

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

// A chart, and the plot's edges within it.
constexpr double width = 800, height = 340;
constexpr double left = 90, right = 760, top = 44, bottom = 290;

/// Covers `low` to `high` with round ticks, and lays them from pixel `from` to pixel `to`.
class Axis {
 public:
  Axis(double low, double high, double finest, double from, double to) : from_(from), to_(to) {
    const double least = std::max((high - low) / 8, finest);
    const double decade = std::pow(10, std::floor(std::log10(least)));
    for (const double multiple : {10, 5, 2, 1}) {
      if (multiple * decade >= least) spacing_ = multiple * decade;
    }
    first_ = std::floor(low / spacing_);
    spaces_ = std::max(1, static_cast<int>(std::ceil(high / spacing_) - first_));
  }

  std::vector<double> ticks() const {
    std::vector<double> values(spaces_ + 1);
    for (int i = 0; i <= spaces_; ++i) values[i] = (first_ + i) * spacing_;
    return values;
  }
  double pixel(double value) const {
    return std::lerp(from_, to_, (value / spacing_ - first_) / spaces_);
  }

 private:
  double from_, to_;
  double spacing_ = 1, first_ = 0;  // the first tick is at first_ * spacing_
  int spaces_ = 1;
};

struct Line {
  const Series& series;
  const char* name;
  const char* colour;
};

Axis axis_for(const std::vector<Line>& lines) {
  std::vector<double> values;
  for (const Line& line : lines) {
    for (const Series::Point& point : line.series.points()) values.push_back(point.value);
  }
  if (values.empty()) values = {0, 1};
  const auto [low, high] = std::ranges::minmax(values);
  const double finest = std::max({-low, high, 1e-9}) / 1000;  // so that labels are short and differ
  return {low, high, finest, bottom, top};
}

std::string step_label(double step) {
  if (step >= 1e6) return fmt::format("{:g}M", step / 1e6);
  return step >= 1e3 ? fmt::format("{:g}k", step / 1e3) : fmt::format("{:g}", step);
}

std::string grid(const Axis& steps, const Axis& values) {
  constexpr const char* centred = R"(text-anchor="middle")";
  std::string labels = svg_text((left + right) / 2, bottom + 36, "step", centred);
  std::string path;
  for (const double step : steps.ticks()) {
    path += fmt::format("M{:.1f} {}V{}", steps.pixel(step), top, bottom);
    labels += svg_text(steps.pixel(step), bottom + 16, step_label(step), centred);
  }
  for (const double value : values.ticks()) {
    const double y = values.pixel(value);
    path += fmt::format("M{} {:.1f}H{}", left, y, right);
    labels += svg_text(left - 8, y, fmt::format("{:g}", value), R"(text-anchor="end")");
  }
  return labels + fmt::format(R"(<path d="{}" stroke="#ddd"/>)", path);
}

std::string drawn(const Line& line, const Axis& steps, const Axis& values) {
  constexpr std::size_t most_dots = 50;
  const std::vector<Series::Point> points = line.series.points();
  std::string corners;
  std::string dots;
  for (const auto& [step, value] : points) {
    const double x = steps.pixel(step);
    const double y = values.pixel(value);
    corners += fmt::format("{:.1f},{:.1f} ", x, y);
    if (points.size() <= most_dots)
      dots +=
          fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"/>)", x, y, line.colour);
  }
  return dots + fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="1.5" )"
                            R"(stroke-linejoin="round"/>)",
                            corners, line.colour);
}

std::string legend(const Line& line) {
  const int64_t left_out = line.series.left_out();
  return fmt::format("● {} {:.4g}{}", line.name, line.series.last(),
                     left_out > 0 ? fmt::format(" ({} not finite)", left_out) : "");
}

std::string chart(const std::vector<Line>& lines, const Axis& steps) {
  const Axis values = axis_for(lines);
  std::string elements = grid(steps, values);
  double x = left;
  for (const Line& line : lines) {
    if (line.series.empty()) continue;
    const std::string text = legend(line);
    elements += drawn(line, steps, values);
    elements += svg_text(x, top / 2, text, fmt::format(R"(fill="{}")", line.colour));
    x += svg_text_width(text) + 16;
  }
  return elements;
}

}  // namespace

void Curves::add(const LogEntry& entry) {
  last_step_ = std::max(last_step_, entry.step);
  for (const auto& [name, value] : entry.metrics) {
    if (name == "loss") loss_.add(entry.step, value);
    if (name == "valid_loss") valid_loss_.add(entry.step, value);
    if (name == "bleu") bleu_.add(entry.step, value);
  }
}

std::string Curves::svg() const {
  const Axis steps(0, static_cast<double>(last_step_), 1, left, right);
  const std::string losses = chart(
      {{loss_, "training loss", "#1f68b0"}, {valid_loss_, "validation loss", "#c85200"}}, steps);
  if (bleu_.empty()) return svg_document(width, height, losses);
  return svg_document(width, 2 * height,
                      losses + fmt::format(R"svg(<g transform="translate(0 {})">{}</g>)svg", height,
                                           chart({{bleu_, "BLEU", "#00795c"}}, steps)));
}

}  // namespace weft
