#include <weft/format.h>

#include "support/testing.h"

TEST_SUITE_BEGIN("core");

TEST_CASE("views share elements and a version") {
  const Tensor x = from_values<float>({0, 1, 2, 3, 4, 5}, {2, 3});
  const Tensor view = transpose(x);
  CHECK(view.strides() == Strides{1, 3});
  CHECK_FALSE(view.is_contiguous());
  const auto before = view.version();
  x.mutable_data<float>()[1] = 9;
  CHECK(view.to_vector<int64_t>() == Ids{0, 3, 9, 4, 2, 5});
  CHECK(view.version() > before);
}

TEST_CASE("bad tensors are errors") {
  check_error([] { from_values<float>({1, 2, 3}, {2, 2}); }, {"3 values", "[2, 2]"});
  check_error([] { zeros({2, -1}); }, {"[2, -1]", "negative"});
  check_error([] { zeros({1LL << 40, 1LL << 40}); }, {"too large"});
  check_error([] { zeros({1, 1, 1, 1, 1, 1, 1, 1, 1}); }, {"at most 8 axes"});
  check_error([] { zeros({2}).item<float>(); }, {"item", "[2]"});
  check_error([] { zeros({2}).data<double>(); }, {"f32", "f64"});
  check_error([] { zeros({2}).grad().shape(); }, {"not defined"});
  check_error([] { arange(2).require_grad(); }, {"i64"});
}

TEST_CASE("16-bit floats: known values, and a round trip of every one") {
  CHECK(Half(1).bits == 0x3C00);
  CHECK(Half(-65504).bits == 0xFBFF);
  CHECK(Half(65520).bits == 0x7C00);
  CHECK(Half(0x1p-24).bits == 1);
  CHECK(Half(2049) == 2048);  // ties go to even
  CHECK(Half(2051) == 2052);
  CHECK(BFloat16(257) == 256);
  CHECK(BFloat16(259) == 260);
  const auto survives = []<class T>(T value) {
    return std::isnan(float{value}) ? std::isnan(float{T(float{value})})
                                    : T(float{value}).bits == value.bits;
  };
  for (int bits = 0; bits < 65536; ++bits) {
    const auto pattern = static_cast<std::uint16_t>(bits);
    if (!survives(std::bit_cast<Half>(pattern)) || !survives(std::bit_cast<BFloat16>(pattern)))
      FAIL(bits);
  }
}

TEST_CASE("devices by name") {
  CHECK(Device::parse("cuda:2") == Device::cuda(2));
  CHECK(Device::parse("cpu") == Device::cpu());
  check_error([] { Device::parse("cuda:x"); }, {"cuda:x"});
}

TEST_CASE("printing") {
  CHECK(fmt::format("{}", f32({1, -2.5, 30, inf}, {2, 2}).require_grad()) ==
        "tensor([[   1, -2.5],\n"
        "        [  30,  inf]], shape=[2, 2], f32, cpu, requires_grad)");
  CHECK(to_string(arange(1000)) ==
        "tensor([  0,   1,   2, ..., 997, 998, 999], shape=[1000], i64, cpu)");
  CHECK(to_string(full({}, 0.5)) == "tensor(0.5, shape=[], f32, cpu)");
  CHECK(to_string(zeros({0, 3})) == "tensor([], shape=[0, 3], f32, cpu)");
  CHECK(fmt::format("{} {} {}", Shape{2, 3}, DType::F64, Device::cuda(1)) == "[2, 3] f64 cuda:1");
}

TEST_SUITE_END();
