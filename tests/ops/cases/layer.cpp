// Rows for products, and for the ops that layers are made of.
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

  void products() {
    // The last three are split over threads by rows, by columns and along the sum.
    const std::vector<std::vector<Index>> pairs = {
        {{5, 7}, {7, 3}},     {{1, 7}, {7, 1}},          {{5, 1}, {1, 35}},
        {{3, 0}, {0, 2}},     {{0, 3}, {3, 2}},          {{2, 3, 5}, {5, 4}},
        {{3, 5}, {2, 5, 4}},  {{2, 1, 3, 5}, {3, 5, 2}}, {{1501, 9}, {9, 19}},
        {{19, 9}, {9, 1501}}, {{11, 2803}, {2803, 13}}};
    for (const auto& shapes : pairs) {
      cases.push_back({"matmul", shapes, [](auto& x) { return matmul(x[0], x[1]); },
                       [](auto& x) { return ref::matmul(x[0], x[1]); }});
    }
    cases.push_back({"matmul of vectors",
                     {{7}, {7}},
                     [](auto& x) { return matmul(x[0], x[1]); },
                     [](auto& x) { return ref::total(ref::zip(x[0], x[1], std::multiplies{})); }});
    cases.push_back({"linear of one tensor twice",
                     {{5, 5}},
                     [](auto& x) { return linear(x[0], x[0]); },
                     [](auto& x) { return ref::linear(x[0], x[0]); }});

    const auto layer = [&](const std::vector<Index>& shapes, Activation activation,
                           double (*function)(double)) {
      cases.push_back({"linear", shapes,
                       [=](auto& x) { return linear(x[0], x[1], x[2], activation); },
                       [=](auto& x) { return ref::map(ref::linear(x[0], x[1], x[2]), function); }});
    };
    const std::vector<Index> small = {{2, 3, 7}, {19, 7}, {19}};
    layer(small, Activation::None, [](double x) { return x; });
    layer(small, Activation::Relu, ref::relu);
    layer(small, Activation::Gelu, ref::gelu);
    layer(small, Activation::GeluTanh, ref::gelu_tanh);
    layer(small, Activation::Silu, [](double x) { return x / (1 + std::exp(-x)); });
    layer(small, Activation::Tanh, [](double x) { return std::tanh(x); });
    layer({{19, 9}, {1501, 9}, {1501}}, Activation::Gelu, ref::gelu);
    layer({{11, 2803}, {13, 2803}, {13}}, Activation::None, [](double x) { return x; });
  }

  void norms() {
    for (const Index& shape : {Index{2, 3, 37}, Index{0, 5}, Index{301, 67}}) {
      const Index width = {shape.back()};
      cases.push_back({.name = "layer_norm",
                       .shapes = {shape, width, width},
                       .op = [](auto& x) { return layer_norm(x[0], x[1], x[2]); },
                       .expected = [](auto& x) { return ref::layer_norm(x[0], x[1], x[2]); },
                       .huge = 1e15});
    }
    cases.push_back({.name = "layer_norm with no bias",
                     .shapes = {{3, 5}, {5}},
                     .op = [](auto& x) { return layer_norm(x[0], x[1]); },
                     .expected = [](auto& x) { return ref::layer_norm(x[0], x[1]); },
                     .huge = 1e15});

    for (const Index& shape : {Index{2, 3, 37}, Index{301, 67}}) {
      cases.push_back({.name = "rms_norm",
                       .shapes = {shape, {shape.back()}},
                       .op = [](auto& x) { return rms_norm(x[0], x[1]); },
                       .expected = [](auto& x) { return ref::rms_norm(x[0], x[1]); },
                       .huge = 1e15});
    }
  }

  void attends(int64_t queries, int64_t keys, int64_t depth, bool causal, const Index& lengths,
               const Index& mask = {}) {
    std::vector<Index> shapes = {{2, 2, queries, depth},
                                 {2, 2, keys, depth},
                                 {2, 2, keys, depth + (depth % 8 == 0 ? 8 : 2)}};
    if (!mask.empty()) shapes.push_back(mask);
    const auto op = [=](const Tensors& x) {
      return attention(x[0], x[1], x[2],
                       {.causal = causal,
                        .key_lengths = lengths.empty() ? Tensor() : from_values(lengths, {2}),
                        .mask = mask.empty() ? Tensor() : x[3]});
    };
    const auto expected = [=](const Arrays& x) {
      return ref::attention(x[0], x[1], x[2], causal, lengths,
                            mask.empty() ? Array{{}, {0}} : x[3]);
    };
    cases.push_back({.name = "attention",
                     .shapes = shapes,
                     .op = op,
                     .expected = expected,
                     .special_inputs = 1});
  }

  void attentions() {
    attends(3, 5, 7, false, {});
    attends(5, 5, 3, true, {});
    attends(1, 6, 3, true, {});
    attends(6, 3, 3, true, {});
    attends(3, 5, 3, false, {2, 0});
    attends(0, 3, 3, true, {});
    attends(3, 0, 3, false, {});
    attends(3, 5, 3, false, {}, {2, 1, 3, 5});
    attends(4, 5, 3, true, {4, 5}, {5});
    attends(67, 71, 35, true, {71, 40}, {2, 67, 71});
    // In 16 bits, these suit cuDNN.
    attends(3, 5, 8, false, {3, 0});
    attends(35, 35, 16, true, {});
  }

  void attention_variants() {
    for (const int64_t queries : {1, 3}) {
      cases.push_back({.name = "grouped attention",
                       .shapes = {{2, 6, queries, 3}, {2, 2, 4, 3}, {2, 2, 4, 5}},
                       .op = [](auto& x) { return attention(x[0], x[1], x[2], {.causal = true}); },
                       .expected =
                           [](auto& x) {
                             const auto shared = [](const Array& a) {
                               return ref::generate({2, 6, 4, a.shape[3]}, [&](const Index& i) {
                                 return a.at({i[0], i[1] / 3, i[2], i[3]});
                               });
                             };
                             return ref::attention(x[0], shared(x[1]), shared(x[2]), true, {});
                           },
                       .special_inputs = 1});
    }
    for (const Index& shape : {Index{2, 5, 3, 2, 3}, Index{2, 35, 3, 2, 16}}) {
      cases.push_back({.name = "packed_attention",
                       .shapes = {shape},
                       .op = [](auto& x) { return packed_attention(x[0], {.causal = true}); },
                       .expected =
                           [=](auto& x) {
                             const auto part = [&](int64_t which) {
                               return ref::generate(
                                   {2, 2, shape[1], shape[4]}, [&](const Index& i) {
                                     return x[0].at({i[0], i[2], which, i[1], i[3]});
                                   });
                             };
                             return ref::attention(part(0), part(1), part(2), true, {});
                           },
                       .special_inputs = 0});
    }
    cases.push_back(
        {.name = "attention with a bool mask",
         .shapes = {{2, 2, 3, 3}, {2, 2, 4, 3}, {2, 2, 4, 3}},
         .op = [](auto& x) { return attention(x[0], x[1], x[2], {.mask = arange(4) != 1}); },
         .expected =
             [](auto& x) {
               return ref::attention(x[0], x[1], x[2], false, {}, {{4}, {0, -INFINITY, 0, 0}});
             },
         .special_inputs = 0});
    for (const Index& shape : {Index{2, 3, 5, 2}, Index{2, 5, 38}, Index{41, 5, 170}}) {
      cases.push_back({.name = "rotary",
                       .shapes = {shape},
                       .op =
                           [](auto& x) {
                             return rotary(x[0],
                                           sinusoidal_positions(5, x[0].size(-1), {DType::F64}));
                           },
                       .expected = [](auto& x) { return ref::rotary(x[0]); }});
    }
  }

  void sparse_products() {
    static const Index coordinates = {2, 0, 0, 3, 2, 1, 2, 0, 4, 3};
    for (const int64_t width : {19, 7001}) {
      cases.push_back({"sparse matmul",
                       {{5}, {4, width}},
                       [](auto& x) {
                         return matmul(sparse(from_values(coordinates, {5, 2}), x[0], {6, 4}),
                                       x[1]);
                       },
                       [=](auto& x) {
                         return ref::generate({6, width}, [&](const Index& i) {
                           double total = 0;
                           for (int64_t e = 0; e < 5; ++e) {
                             if (coordinates[2 * e] == i[0])
                               total += x[0].at({e}) * x[1].at({coordinates[2 * e + 1], i[1]});
                           }
                           return total;
                         });
                       }});
    }
  }

  void convolutions() {
    const auto add = [&](const Index& input, const Index& weight, const ConvOptions& options) {
      cases.push_back({"conv1d",
                       {input, weight, {weight[0]}},
                       [=](auto& x) { return conv1d(x[0], x[1], x[2], options); },
                       [=](auto& x) {
                         return ref::conv1d(x[0], x[1], x[2], options.stride, options.padding,
                                            options.dilation);
                       }});
    };
    add({2, 3, 7}, {4, 3, 3}, {});
    add({2, 3, 11}, {2, 3, 2}, {.stride = 2, .padding = 2, .dilation = 3});
    add({2, 4, 7}, {6, 2, 3}, {.padding = 1, .groups = 2});
    add({2, 4, 7}, {4, 1, 3}, {.stride = 2, .groups = 4});
    add({2, 3, 12}, {3, 1, 2}, {.stride = 3, .padding = 1, .dilation = 2, .groups = 3});
    add({2, 19, 35}, {5, 19, 2}, {.padding = 1});
    add({2, 33, 261}, {3, 33, 2}, {.padding = 1, .dilation = 2});
  }

  void recurrences() {
    for (const Cell cell : {Cell::Lstm, Cell::Gru}) {
      const auto add = [&](int64_t steps, int64_t width, const Index& lengths, bool reversed) {
        const int64_t rows = gates_of(cell) * width;
        cases.push_back(
            {.name = cell == Cell::Lstm ? "LSTM's recurrence" : "GRU's recurrence",
             .shapes = {{steps, 3, rows}, {states_of(cell), 3, width}, {rows, width}, {rows}},
             // Smaller weights keep the gates from saturating, and errors from growing.
             .op =
                 [=](auto& x) {
                   return recurrence(
                       cell, x[0], x[1], x[2] / 8, x[3],
                       {lengths.empty() ? Tensor() : from_values(lengths, {3}), reversed});
                 },
             .expected =
                 [=](auto& x) {
                   return ref::recurrence(x[0], x[1],
                                          ref::map(x[2], [](double w) { return w / 8; }), x[3],
                                          lengths, reversed);
                 },
             .special_inputs = 1});
      };
      add(4, 3, {}, false);
      add(4, 3, {2, 4, 0}, true);
      add(0, 3, {}, false);
      add(3, 19, {3, 1, 2}, false);
    }
  }
};

}  // namespace

void add_layer_cases(std::vector<OpCase>& cases) {
  Table table{cases};
  table.products();
  table.norms();
  table.attentions();
  table.attention_variants();
  table.sparse_products();
  table.convolutions();
  table.recurrences();
}
