// Raising errors. For Weft's own sources: it pulls in fmt, so no public header may include it.
#pragma once

#include <weft/core/error.h>
#include <weft/core/format.h>

namespace weft {

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> message,
                                                 Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace weft

/// A macro, so that the message's arguments are evaluated only on failure.
#define WEFT_CHECK(condition, ...) ((condition) ? void() : ::weft::fail(__VA_ARGS__))
