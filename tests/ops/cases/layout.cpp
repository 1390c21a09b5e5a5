// Rows for the ops that move elements.
#include <weft/weft.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/op_cases.h"

namespace {

using namespace weft;
namespace ref = reference;
using ref::Array;
using ref::Index;

struct Table {
  std::vector<OpCase>& cases;

  /// An op that only moves elements: result[index] is x[source(index)].
  void moves(const char* name, const Index& from, const Index& shape,
             const std::function<Tensor(const Tensor&)>& op,
             const std::function<Index(const Index&)>& source) {
    cases.push_back({name,
                     {from},
                     [=](auto& x) { return op(x[0]); },
                     [=](auto& x) {
                       return ref::generate(shape,
                                            [&](const Index& i) { return x[0].at(source(i)); });
                     }});
  }

  void layouts() {
    static const Index picks = {4, 0, 4, 2, 1, 4};
    moves("clone", {3, 5}, {3, 5}, [](auto& x) { return clone(x); }, std::identity{});
    moves(
        "to", {3, 5}, {3, 5}, [](auto& x) { return to(to(x, DType::F64), x.dtype()); },
        std::identity{});
    moves(
        "expand", {3, 1}, {2, 3, 5}, [](auto& x) { return expand(x, {2, 3, 5}); }, std::identity{});
    moves(
        "transpose", {2, 3, 5}, {5, 3, 2}, [](auto& x) { return transpose(x, 0, -1); },
        [](auto& i) { return Index{i[2], i[1], i[0]}; });
    moves(
        "reshape", {4, 6}, {2, 2, 6}, [](auto& x) { return reshape(x, {2, -1, 6}); },
        [](auto& i) { return Index{2 * i[0] + i[1], i[2]}; });
    moves(
        "reshape across axes", {4, 6}, {3, 8}, [](auto& x) { return reshape(x, {3, 8}); },
        [](auto& i) { return Index{(8 * i[0] + i[1]) / 6, (8 * i[0] + i[1]) % 6}; });
    moves(
        "slice rows", {7, 3}, {4, 3}, [](auto& x) { return slice(x, 0, 2, -1); },
        [](auto& i) { return Index{i[0] + 2, i[1]}; });
    moves(
        "slice columns", {3, 7}, {3, 2}, [](auto& x) { return slice(x, 1, -2, 7); },
        [](auto& i) { return Index{i[0], i[1] + 5}; });
    moves(
        "index_select", {3, 5, 2}, {3, 6, 2},
        [](auto& x) { return index_select(x, 1, from_values(picks, {6})); },
        [](auto& i) { return Index{i[0], picks[i[1]], i[2]}; });
    for (const int64_t width : {19, 9001}) {
      moves(
          "embedding", {5, width}, {2, 3, width},
          [](auto& x) { return embedding(from_values(picks, {2, 3}), x); },
          [](auto& i) { return Index{picks[3 * i[0] + i[1]], i[2]}; });
    }
    cases.push_back({"concat",
                     {{2, 3}, {2, 4}},
                     [](auto& x) { return concat({x[0], x[1], x[0]}, -1); },
                     [](auto& x) {
                       return ref::generate({2, 10}, [&](const Index& i) {
                         return i[1] % 7 < 3 ? x[0].at({i[0], i[1] % 7})
                                             : x[1].at({i[0], i[1] - 3});
                       });
                     }});
  }

  void views() {
    moves(
        "permute", {2, 3, 5}, {5, 2, 3}, [](auto& x) { return permute(x, {-1, 0, 1}); },
        [](auto& i) { return Index{i[1], i[2], i[0]}; });
    moves(
        "contiguous", {2, 37, 50}, {2, 50, 37}, [](auto& x) { return contiguous(transpose(x)); },
        [](auto& i) { return Index{i[0], i[2], i[1]}; });
    moves(
        "flatten", {2, 3, 5}, {6, 5}, [](auto& x) { return flatten(x, 0, 1); },
        [](auto& i) { return Index{i[0] / 3, i[0] % 3, i[1]}; });
    moves(
        "squeeze", {3, 1, 5}, {3, 5}, [](auto& x) { return squeeze(x, 1); },
        [](auto& i) { return Index{i[0], 0, i[1]}; });
    moves(
        "unsqueeze", {3, 5}, {3, 1, 5}, [](auto& x) { return unsqueeze(x, -2); },
        [](auto& i) { return Index{i[0], i[2]}; });
    moves(
        "select", {3, 4, 5}, {3, 5}, [](auto& x) { return select(x, 1, -2); },
        [](auto& i) { return Index{i[0], 2, i[1]}; });
    moves(
        "split evenly", {3, 7}, {3, 1}, [](auto& x) { return split(x, 3, 1).at(2); },
        [](auto& i) { return Index{i[0], 6}; });
    moves(
        "split", {7, 3}, {7, 3},
        [](auto& x) {
          const Tensors parts = split(x, {2, 0, 5});
          return concat({parts[2], parts[1], parts[0]});
        },
        [](auto& i) { return Index{(i[0] + 2) % 7, i[1]}; });
    moves(
        "unfold", {11, 3}, {3, 3, 3}, [](auto& x) { return unfold(x, 0, 3, 2, 3); },
        [](auto& i) { return Index{2 * i[0] + 3 * i[2], i[1]}; });
    moves(
        "flip", {3, 19}, {3, 19}, [](auto& x) { return flip(x, 1); },
        [](auto& i) { return Index{i[0], 18 - i[1]}; });
  }

  void joins() {
    cases.push_back({"stack",
                     {{2, 3}, {2, 3}},
                     [](auto& x) { return stack({x[0], x[1], x[0]}, 1); },
                     [](auto& x) {
                       return ref::generate(
                           {2, 3, 3}, [&](const Index& i) { return x[i[1] % 2].at({i[0], i[2]}); });
                     }});
    cases.push_back({"pad",
                     {{2, 3, 4}},
                     [](auto& x) { return pad(x[0], {1, 2, 3, 0}, -7); },
                     [](auto& x) {
                       return ref::generate({2, 6, 7}, [&](const Index& i) {
                         return i[1] < 3 || i[2] < 1 || i[2] > 4
                                    ? -7
                                    : x[0].at({i[0], i[1] - 3, i[2] - 1});
                       });
                     }});
    cases.push_back({"copy_into",
                     {{3, 5}, {5}},
                     [](auto& x) {
                       const Tensor y = x[0] * 2;
                       const Tensor before = y + 1;
                       copy_into(y, x[1]);
                       return y + before;
                     },
                     [](auto& x) {
                       return ref::zip(x[0], x[1],
                                       [](double a, double b) { return 2 * a + 1 + b; });
                     }});
    cases.push_back({"copy_into a slice",
                     {{3, 7}, {1, 2}},
                     [](auto& x) {
                       Tensor y = clone(x[0]);
                       copy_into(y, 1, 4, x[1]);
                       copy_into(y, 1, 0, slice(y, 1, 3, 5));
                       return y;
                     },
                     [](auto& x) {
                       return ref::generate({3, 7}, [&](const Index& i) {
                         const int64_t column = i[1] < 2 ? i[1] + 3 : i[1];
                         return column == 4 || column == 5 ? x[1].at({0, column - 4})
                                                           : x[0].at({i[0], column});
                       });
                     }});
  }

  void indices(const Index& shape, int axis, int64_t count) {
    Index along = shape;
    along[axis] = count;
    int64_t next = 0;
    const Array ids = ref::generate(along, [&](const Index&) {
      return static_cast<double>((++next * 7919 >> 3) % shape[axis]);
    });
    const auto as_tensor = [=] { return to(from_values(ids.values, Shape(along)), DType::I64); };
    const auto target = [=](Index i) {
      i[axis] = static_cast<int64_t>(ids.at(i));
      return i;
    };
    cases.push_back({"gather",
                     {shape},
                     [=](auto& x) { return gather(x[0], axis, as_tensor()); },
                     [=](auto& x) {
                       return ref::generate(along,
                                            [&](const Index& i) { return x[0].at(target(i)); });
                     }});
    cases.push_back({"scatter_add",
                     {shape, along},
                     [=](auto& x) { return scatter_add(x[0], axis, as_tensor(), x[1]); },
                     [=](auto& x) {
                       return ref::generate(shape, [&](const Index& i) {
                         double total = x[0].at(i);
                         Index j = i;
                         for (j[axis] = 0; j[axis] < count; ++j[axis])
                           total += target(j) == i ? x[1].at(j) : 0;
                         return total;
                       });
                     }});
  }

  void indexing() {
    for (const int axis : {0, 1, 2}) indices({3, 4, 5}, axis, 6);
    indices({7}, 0, 0);
    indices({301, 19}, 1, 23);
    indices({5, 1301}, 0, 6);
    cases.push_back({.name = "one_hot",
                     .shapes = {{3, 5}},
                     .op = [](auto& x) { return one_hot(argmax(x[0], 1), 6); },
                     .expected =
                         [](auto& x) {
                           const Array best = ref::argmax(x[0], 1);
                           return ref::generate({3, 6}, [&](const Index& i) {
                             return best.at({i[0]}) == static_cast<double>(i[1]) ? 1 : 0;
                           });
                         },
                     .discrete = DType::I64});
  }
};

}  // namespace

void add_layout_cases(std::vector<OpCase>& cases) {
  Table table{cases};
  table.layouts();
  table.views();
  table.joins();
  table.indexing();
}
