#include <random>

#include "support/testing.h"

TEST_SUITE_BEGIN("ops");

TEST_CASE("top_log_softmax is topk of log_softmax") {
  for (const DType dtype : {DType::F32, DType::F64, DType::BF16}) {
    for (const int64_t width : {1, 5, 33, 100, 1031}) {
      for (const int64_t k : {0, 1, 5, 40, 70}) {
        if (k > width || (k > 5 && dtype != DType::F32)) continue;
        INFO(to_string(dtype), ", ", k, " of ", width);
        const Tensor noise = 4 * randn({2, width});
        const Tensor rows = concat({noise, round(noise), where(noise > 3, noise, -inf),
                                    unsqueeze(to(arange(width), DType::F32), 0)});
        const Tensor x = to(rows, dtype);
        const Ranked expected = topk(to(x, DType::F64), k);
        const Ranked found = top_log_softmax(x, k);
        CHECK(found.indices.to_vector<int64_t>() == expected.indices.to_vector<int64_t>());
        check_close(found.values,
                    gather(log_softmax(to(x, DType::F64)), 1, expected.indices).to_vector<double>(),
                    1e-5);
      }
    }
  }
}

TEST_CASE("top_log_softmax gives NaN for a row that holds one, wherever that is") {
  for (const int64_t k : {1, 3}) {
    for (const double bad : {not_a_number, inf}) {
      const Tensor x = where(one_hot(arange(70), 70) == 1, bad, randn({70, 70}));
      check_close(top_log_softmax(x, k).values, Values(70 * k, not_a_number));
    }
  }
  check_close(top_log_softmax(full({1, 40}, -inf), 2).values, {-inf, -inf});
  check_close(max(full({2, 40}, -inf), 1), {-inf, -inf});
  check_close(argmin(full({2, 40}, inf), 1), {0, 0});
  check_error([] { top_log_softmax(zeros({2, 3}), 4); }, {"top_log_softmax", "4", "[2, 3]"});
}

TEST_CASE("a SlotCache attends as a cache that copies does, however its rows are reordered") {
  const Inference inference;
  std::mt19937 random(1);
  for (const auto& [dtype, heads, depth] : {std::tuple{DType::F32, 3, 20},
                                            {DType::F32, 2, 32},
                                            {DType::F64, 1, 5},
                                            {DType::BF16, 2, 12}}) {
    const int64_t width = int64_t{heads} * depth;
    int64_t rows = 2;
    SlotTable table(rows, default_device());
    SlotCache slots;
    KeyValueCache copied;
    for (int step = 0; step < 36; ++step) {
      const Tensors qkv = split(randn({rows, 1, 3 * width}, {dtype}), width, 2);
      table.extend();
      slots.store(table, qkv[1], qkv[2]);
      const auto [keys, values] =
          copied.append({split_heads(qkv[1], heads), split_heads(qkv[2], heads)});
      if (step % 7 == 0) {
        check_close(slots.attend(table, qkv[0], heads),
                    attention(split_heads(qkv[0], heads), keys, values).to_vector<double>(),
                    is_narrow(dtype) ? 2e-2 : 1e-5);
      }
      Ids parents(1 + random() % 4);
      for (int64_t& parent : parents) parent = static_cast<int64_t>(random() % rows);
      table.reorder(parents);
      copied.reorder(ids(parents));
      rows = std::ssize(parents);
    }
    CHECK(table.slots() < 36 + 16);  // those of hypotheses that died out were used again
  }
}

TEST_CASE("a SlotCache of a padded batch leaves out the padding") {
  const Tensor memory = randn({3, 40, 8});
  const Tensor lengths = ids({40, 0, 33});
  const Tensor queries = randn({3, 1, 8});
  SlotTable table(lengths, 40);
  const Tensor heads = split_heads(memory, 2);
  check_close(SlotCache(memory, memory).attend(table, queries, 2),
              attention(split_heads(queries, 2), heads, heads, {.key_lengths = lengths})
                  .to_vector<double>(),
              1e-5);
  check_error([&] { table.extend(); }, {"padding"});
  check_error([&] { table.reorder(Ids{3}); }, {"no row 3"});
  check_error([&] { SlotCache(queries, queries).attend(table, queries, 2); }, {"3 of", "120"});
}

TEST_SUITE_END();
