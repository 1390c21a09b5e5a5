#include <dlpack/dlpack.h>

#include <fstream>
#include <random>

#include "support/testing.h"

namespace {

std::string with_length(const std::string& header) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header;
}

std::string npy(const std::string& fields, const std::string& data) {
  const std::string header = "{" + fields + ", }\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

constexpr DType dtypes[] = {DType::F32, DType::F64, DType::F16, DType::BF16,
                            DType::I32, DType::I64, DType::Bool};

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("safetensors: a header that leaves the data unaligned") {
  const TempFolder folder;
  std::string header = R"({"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})";
  header.resize(61, ' ');
  const std::string data("\0\0\x80\x3f\0\0\0\x40", 8);
  check_close(SafetensorsFile(folder.write("w", with_length(header) + data)).read("w"), {1, 2}, 0);
}

TEST_CASE("safetensors: dtypes, views and metadata come back") {
  const TempFolder folder;
  save_safetensors(folder / "f",
                   {{"ids", transpose(reshape(arange(4), {2, 2}))}, {"none", zeros({0, 3})}},
                   {{"note", "a \"b\""}, {"other", ""}});
  const SafetensorsFile file(folder / "f");
  CHECK(file.read("ids").dtype() == DType::I64);
  check_close(file.read("ids"), {0, 2, 1, 3}, 0);
  CHECK(file.read("none").shape() == Shape{0, 3});
  CHECK(file.metadata() == Metadata{{"note", "a \"b\""}, {"other", ""}});
}

TEST_CASE("safetensors: damage is an error that names the file") {
  const TempFolder folder;
  const auto rejects = [&](const std::string& contents, const std::string& cause) {
    check_error([&] { SafetensorsFile(folder.write("bad.st", contents)).read("w"); },
                {"bad.st", cause});
  };
  const auto entry = [](const std::string& dtype, const std::string& shape) {
    return with_length(R"({"w":{"dtype":")" + dtype + R"(","shape":)" + shape +
                       R"(,"data_offsets":[0,4]}})");
  };
  rejects("", "only 0 bytes");
  rejects("this is only text", "claims a header");
  rejects(with_length("{broken"), "parse error");
  rejects(with_length(R"({"w":[[[[[[[[]]]]]]]]})"), "nests");
  rejects(with_length("[]"), "not a JSON object");
  rejects(entry("F32", "[1]") + "12", "cut short");
  rejects(entry("F32", "[2]") + "1234", "takes 8 bytes, not 4");
  rejects(entry("F32", "[-1]") + "1234", "not a list of sizes");
  rejects(entry("F32", "[1.5]") + "1234", "not a list of sizes");
  rejects(entry("F32", "[4294967296,4294967296,0]") + "1234", "no tensor can have");
  rejects(entry("F32", "[1,1,1,1,1,1,1,1,1]") + "1234", "at most 8 axes");
  rejects(entry("F8_E4M3", "[4]") + "1234", "F8_E4M3");
  rejects(entry("F32", "[1]") + "12345", "1 bytes after");
  const std::string whole = R"({"dtype":"F32","shape":[1],"data_offsets":[0,4]})";
  rejects(with_length(R"({"w":)" + whole + R"(,"v":)" + whole + "}") + "1234", "overlaps");
  rejects(with_length(R"({"w":)" + whole + R"(,"w":)" + whole + "}") + "1234", "twice");
  rejects(with_length(R"({"__metadata__":{"a":[1]}})"), "map of strings");
  rejects(with_length(R"({"w":3})"), "tensor w");
  std::string endless = R"({"w":{"shape":[0)";
  while (endless.size() < 1'000'000) endless += ",0";
  rejects(with_length(endless), "more than 64 parts");
  rejects(with_length("{" + std::string(2'000'000, '\n') + "x"), "line breaks");
  const std::string long_name(1000, 'w');
  const std::string unreadable =
      with_length("{\"" + long_name + R"(":{"dtype":"X","shape":[],"data_offsets":[0,0]}})");
  check_error([&] { load_safetensors(folder.write("f", unreadable)); },
              {"tensor " + long_name.substr(0, 200) + " of"});
  rejects("PK\3\4 and more", "torch.save");
  rejects("version https://git-lfs.github.com/spec/v1", "git lfs pull");
  check_error([&] { SafetensorsFile(folder / "absent"); }, {"absent", "No such file"});
}

TEST_CASE("a write that fails leaves the old file") {
  const TempFolder folder;
  const auto path = folder.write("kept", "old");
  const auto fail_midway = [](const File& file) {
    file.write("new");
    throw Error("disk full");
  };
  check_error([&] { File::replace(path, fail_midway); }, {"disk full"});
  CHECK(read_lines(path) == std::vector<std::string>{"old"});
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("npy: every dtype and rank comes back") {
  const TempFolder folder;
  for (const DType dtype : dtypes) {
    for (const Tensor& values :
         {ones({}), arange(3), transpose(reshape(arange(6), {2, 3})), zeros({0, 2})}) {
      const Tensor x = to(values, dtype);
      save_npy(folder / "x.npy", x);
      const Tensor read = load_npy(folder / "x.npy");
      CHECK(read.dtype() == (dtype == DType::BF16 ? DType::F32 : dtype));
      CHECK(read.shape() == x.shape());
      check_close(read, x.to_vector<double>(), 0);
    }
  }
}

TEST_CASE("npy: other byte orders, layouts and integers; and damage") {
  const TempFolder folder;
  const auto load = [&](const std::string& contents) {
    return load_npy(folder.write("x.npy", contents));
  };
  const auto plain = [](const std::string& type, const std::string& shape) {
    return "'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape;
  };
  check_close(load(npy("'shape': (2, 3), 'fortran_order': True, 'descr': '|i1'", "\1\2\3\4\5\xff")),
              {1, 3, 5, 2, 4, -1}, 0);
  check_close(load(npy(plain(">u2", "(2,)"), "\xff\1\1\2")), {0xff01, 0x0102}, 0);
  check_close(load(npy(plain("<u4", "(1,)"), "\xff\xff\xff\xff")), {4294967295}, 0);
  check_close(load(npy(plain("|b1", "(1,)"), "\7")), {1}, 0);
  check_close(load(npy("'descr': '|u1', " + plain("|i1", "(1,)"), "\xff")), {-1}, 0);
  const auto rejects = [&](const std::string& contents, const std::string& cause) {
    check_error([&] { load(contents); }, {"x.npy", cause});
  };
  rejects("", "only 0 bytes");
  rejects("PK\3\4 and some more", "savez");
  rejects(npy(plain("<f4", "(1000000000000,)"), "1234"), "cut short");
  rejects(npy(plain("<f4", "(4294967296, 4294967296)"), ""), "no tensor can have");
  rejects(npy(plain("<f4", "(-1,)"), ""), "shape");
  rejects(npy(plain("<f4", "(1, 1, 1, 1, 1, 1, 1, 1, 1)"), "1234"), "at most 8 axes");
  rejects(npy(plain("<f4,<i4", "(0,)"), ""), "<f4,<i4 is not supported");
  rejects(npy("'descr': '<f4', 'fortran_order': Truer, 'shape': ()", "1234"), "fortran_order");
  rejects(npy(plain("|O", "(1,)"), "12345678"), "|O is not supported");
  rejects(npy("'descr': [('a', '<f4')], 'fortran_order': False, 'shape': ()", "1234"),
          "plain array");
}

TEST_CASE("damaged files are read or refused, and never take much more memory than their size") {
  const TempFolder folder;
  save_safetensors(folder / "s", {{"a", ones({2, 3})}, {"b", arange(3) > 0}}, {{"k", "v"}});
  save_npy(folder / "n", ones({2, 3}));
  const MemoryPool pool;
  const UsePool use(pool);
  std::mt19937 random(1);
  int refused = 0;
  for (const bool is_npy : {false, true}) {
    const std::string whole = contents_of(folder / (is_npy ? "n" : "s"));
    const auto is_read = [&](const std::string& contents) {
      try {
        const auto path = folder.write("damaged", contents);
        is_npy ? void(load_npy(path)) : void(load_safetensors(path));
        return true;
      } catch (const Error&) {
        return false;
      }
    };
    for (std::size_t size = 0; size < whole.size(); ++size)
      CHECK_FALSE(is_read(whole.substr(0, size)));
    for (int turn = 0; turn < 1500; ++turn) {
      std::string contents = whole;
      for (int change = 0; change <= turn % 3; ++change)
        contents[random() % contents.size()] =
            turn % 2 == 0 ? static_cast<char>(random()) : "0919,[]{}()\"-e"[random() % 14];
      refused += is_read(contents) ? 0 : 1;
    }
  }
  CHECK(refused > 1000);
  CHECK(pool.stats().peak_in_use < 4096);
}

TEST_CASE("DLPack shares memory both ways, and frees it once") {
  MemoryPool pool;
  for (const DType dtype : dtypes) {
    Tensor x = zeros({3, 4}, {.dtype = dtype, .pool = &pool});
    DLManagedTensor* managed = to_dlpack(transpose(slice(x, 1, 1, 3)));
    CHECK(Ids(managed->dl_tensor.strides, managed->dl_tensor.strides + 2) == Ids{1, 4});
    const Tensor shared = from_dlpack(managed);
    CHECK(shared.dtype() == dtype);
    fill(shared, 1);
    check_close(select(x, 0, 2), {0, 1, 1, 0}, 0);
    x = {};
    CHECK(pool.stats().in_use > 0);
  }
  CHECK(pool.stats().in_use == 0);

  float values[] = {1, 2, 3};
  int64_t size = 2;
  int freed = 0;
  DLManagedTensor foreign{{values, {kDLCPU, 0}, 1, {kDLFloat, 8, 1}, &size, nullptr, sizeof(float)},
                          &freed,
                          [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  check_error([&] { from_dlpack(&foreign); }, {"from_dlpack", "8 bits"});
  foreign.dl_tensor.dtype.bits = 32;
  check_close(from_dlpack(&foreign) * 2, {4, 6});
  CHECK(freed == 1);
}

TEST_SUITE_END();
