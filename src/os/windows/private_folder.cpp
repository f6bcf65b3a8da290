#include "os/private_folder.hpp"

#include <algorithm>
#include <array>

#include "os/process.hpp"
#include "os/windows/win32.hpp"

// They need windows.h before them.
#include <aclapi.h>
#include <sddl.h>

namespace pixlane::os {
namespace {

constexpr ACCESS_MASK changing_rights = FILE_ADD_FILE | FILE_ADD_SUBDIRECTORY | FILE_DELETE_CHILD | DELETE | WRITE_DAC |
                                        WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;

/// Such as "S-1-5-18".
std::wstring name_of(PSID account) {
  wchar_t* text = nullptr;
  if (!ConvertSidToStringSidW(account, &text)) return {};
  const LocalMemory owner(text);
  return text;
}

std::wstring this_user() {
  HANDLE token = nullptr;
  if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) return {};
  const Handle owner(token);
  alignas(TOKEN_USER) std::array<std::byte, sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE> user{};
  DWORD bytes = 0;
  if (!GetTokenInformation(token, TokenUser, user.data(), user.size(), &bytes)) return {};
  return name_of(reinterpret_cast<const TOKEN_USER*>(user.data())->User.Sid);
}

void make_for(const std::wstring& user, const std::filesystem::path& folder) {
  // No rights come from above, and the user has all, here and below.
  const std::wstring rights = L"D:P(A;OICI;FA;;;" + user + L")";
  SECURITY_ATTRIBUTES attributes{sizeof attributes, nullptr, FALSE};
  if (!ConvertStringSecurityDescriptorToSecurityDescriptorW(rights.c_str(), SDDL_REVISION_1,
                                                            &attributes.lpSecurityDescriptor, nullptr))
    return;
  const LocalMemory owner(attributes.lpSecurityDescriptor);
  CreateDirectoryW(folder.c_str(), &attributes);
}

bool is_private_to(const std::wstring& user, const std::filesystem::path& folder) {
  const auto is_trusted = [&](PSID account) {
    constexpr std::array like_root_or_owner{WinLocalSystemSid, WinBuiltinAdministratorsSid, WinCreatorOwnerSid,
                                            WinCreatorOwnerRightsSid};
    return name_of(account) == user ||
           std::ranges::any_of(like_root_or_owner, [&](auto known) { return IsWellKnownSid(account, known) != 0; });
  };
  PSID owner = nullptr;
  PACL list = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (GetNamedSecurityInfoW(folder.c_str(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                            &owner, nullptr, &list, nullptr, &descriptor) != ERROR_SUCCESS)
    return false;
  const LocalMemory memory(descriptor);
  // With no list, as on FAT, anyone may do anything.
  if (owner == nullptr || !is_trusted(owner) || list == nullptr) return false;
  for (DWORD i = 0; i < list->AceCount; ++i) {
    ACCESS_ALLOWED_ACE* entry = nullptr;
    if (!GetAce(list, i, reinterpret_cast<void**>(&entry))) return false;
    if (entry->Header.AceType == ACCESS_DENIED_ACE_TYPE || (entry->Mask & changing_rights) == 0) continue;
    if (entry->Header.AceType != ACCESS_ALLOWED_ACE_TYPE || !is_trusted(&entry->SidStart)) return false;
  }
  return true;
}

}  // namespace

bool ensure_private_folder(const std::filesystem::path& folder) {
  const std::wstring user = this_user();
  if (user.empty()) return false;
  std::error_code ignored;
  std::filesystem::create_directories((folder / "").parent_path().parent_path(), ignored);
  make_for(user, folder);
  return std::filesystem::is_directory(folder, ignored) && is_private_to(user, folder);
}

std::filesystem::path user_cache_folder() {
  const std::filesystem::path folder = environment("LOCALAPPDATA");
  return folder.is_absolute() ? folder : "";
}

}  // namespace pixlane::os
