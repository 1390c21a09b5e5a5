// Looking after a folder's files. Every failure throws an Error with the name and the reason.
#pragma once

#include <weft/nn/io/file.h>

#include <filesystem>
#include <vector>

namespace weft {

/// Throws where that cannot be told, as behind a loop of links or a closed folder.
bool is_present(const std::filesystem::path& path);
/// None if there is no such folder.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);
/// Throws if there is such a folder, and it holds anything.
void check_is_empty(const std::filesystem::path& folder);
/// It need not exist.
void remove_file(const std::filesystem::path& path);
void rename_file(const std::filesystem::path& from, const std::filesystem::path& to);

/// Makes the folder, and clears away what a killed run was writing there. The lock that it returns
/// keeps other runs out.
File claim_folder(const std::filesystem::path& folder);

}  // namespace weft
