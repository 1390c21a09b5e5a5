// Logs each value, and draws them all in one row of FOLDER/heat.svg, for test_tensorboard.py.
// Usage: weft-report FOLDER RESUMED_STEP [STEP NAME VALUE]...
#include <weft/nn/io/file.h>
#include <weft/nn/report/heat_map.h>
#include <weft/nn/report/run_log.h>

using namespace weft;

int main(int argc, char** argv) {
  if (argc % 3 != 0) return 2;
  const std::filesystem::path folder = argv[1];
  std::map<int64_t, Metrics> records;
  std::vector<std::string> names;
  std::vector<double> values;
  for (int i = 3; i < argc; i += 3) {
    names.emplace_back(argv[i + 1]);
    values.push_back(std::stod(argv[i + 2]));
    records[std::stoll(argv[i])][names.back()] = values.back();
  }
  RunLog log(folder, std::stoll(argv[2]));
  for (const auto& [step, metrics] : records) log.record(step, 1 + step / 1000, metrics);
  File::replace(folder / "heat.svg",
                heat_map_svg(from_values(values, {1, std::ssize(values)}), {"row"}, names));
}
