#include <weft/core/check.h>
#include <weft/nn/report/heat_map.h>
#include <weft/nn/report/svg.h>

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

constexpr double cell_size = 22;
constexpr double gap = 8;

double margin_for(const std::vector<std::string>& labels) {
  double widest = 0;
  for (const std::string& label : labels) widest = std::max(widest, svg_text_width(label));
  return std::ceil(widest) + 2 * gap;
}

/// Nothing for a weight too faint to see, as most of a long sentence's are.
std::string cell(double x, double y, double weight) {
  const double shade = std::round(weight * 100) / 100;
  if (shade == 0) return {};
  const std::string paint = shade > 0 && shade <= 1
                                ? fmt::format(R"(fill="#0b4a8f" fill-opacity="{}")", shade)
                                : R"(fill="red")";
  return fmt::format(
      R"(<rect x="{0}" y="{1}" width="{2}" height="{2}" {3}><title>{4:.3g}</title></rect>)", x, y,
      cell_size, paint, weight);
}

}  // namespace

std::string heat_map_svg(const Tensor& weights, const std::vector<std::string>& row_labels,
                         const std::vector<std::string>& column_labels) {
  const Shape labelled = {std::ssize(row_labels), std::ssize(column_labels)};
  WEFT_CHECK(weights.shape() == labelled, "heat_map_svg: the weights are {}, but the labels are {}",
             weights.shape(), labelled);
  const double left = margin_for(row_labels);
  const double top = margin_for(column_labels);
  std::string elements;

  double right = left;
  for (const std::string& label : column_labels) {
    const double middle = right + cell_size / 2;
    elements += svg_text(middle, top - gap, label,
                         fmt::format(R"svg(transform="rotate(-90 {} {})")svg", middle, top - gap));
    right += cell_size;
  }

  const std::vector<double> values = weights.to_vector<double>();
  auto value = values.begin();
  double bottom = top;
  for (const std::string& label : row_labels) {
    elements += svg_text(left - gap, bottom + cell_size / 2, label, R"(text-anchor="end")");
    for (int column = 0; column < std::ssize(column_labels); ++column)
      elements += cell(left + column * cell_size, bottom, *value++);
    bottom += cell_size;
  }
  elements += fmt::format(R"(<path d="M{} {}H{}V{}H{}Z" fill="none" stroke="#999"/>)", left, top,
                          right, bottom, left);
  return svg_document(right + gap, bottom + gap, elements);
}

}  // namespace weft
