#include <weft/core/check.h>
#include <weft/nn/io/folder.h>
#include <weft/nn/io/model_files.h>

namespace weft {
namespace {

namespace fs = std::filesystem;

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + '\'';
}

}  // namespace

fs::path find_weights(const fs::path& folder, std::string_view python_class) {
  for (const char* file : {weights_file, weights_index_file}) {
    if (is_present(folder / file)) return folder / file;
  }
  for (const char* file : {"pytorch_model.bin", "pytorch_model.bin.index.json"}) {
    WEFT_CHECK(!is_present(folder / file),
               "{} has no {}, only pickled weights ({}), which can run code and are not read. "
               "Convert them with: python3 -c 'import sys, transformers; "
               "transformers.{}.from_pretrained(sys.argv[1]).save_pretrained(sys.argv[1])' {}",
               folder.string(), weights_file, file, python_class, shell_word(folder.string()));
  }
  fail("{} has no {} or {}; weights in other formats are not supported", folder.string(),
       weights_file, weights_index_file);
}

}  // namespace weft
