#include "support/testing.h"

#include <cmath>
#include <cstdlib>
#include <fstream>

namespace weft::testing {

void check_close(const Values& actual, const Values& expected, double tolerance) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const bool close =
        std::isfinite(expected[i])
            ? std::abs(actual[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i]))
            : actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]));
    if (close) continue;
    FAIL_CHECK("element " << i << " is " << actual[i] << ", not " << expected[i] << ": off by "
                          << actual[i] - expected[i]);
    return;
  }
}

void check_error(const std::function<void()>& action, const std::vector<std::string>& parts) {
  try {
    action();
    synchronize();  // a GPU reports bad input only now
    FAIL_CHECK("no error with '" << parts.front() << "' was thrown");
  } catch (const Error& error) {
    const std::string message = error.what();
    for (const std::string& part : parts) {
      CHECK_MESSAGE(message.contains(part), message << " lacks " << part);
    }
  }
}

TempFolder::TempFolder() {
  std::string name = std::filesystem::temp_directory_path() / "weft-test-XXXXXX";
  REQUIRE(mkdtemp(name.data()) != nullptr);
  path_ = name;
}

TempFolder::~TempFolder() { std::filesystem::remove_all(path_); }

std::filesystem::path TempFolder::write(const std::string& name,
                                        const std::string& contents) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << contents;
  return path_ / name;
}

}  // namespace weft::testing
