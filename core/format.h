#pragma once

#include <fmt/ranges.h>  // a Shape is a range, so this may not come after one is formatted
#include <weft/core/tensor.h>

#include <string_view>

namespace weft::detail {

template <class T>
struct ToStringFormatter : fmt::formatter<std::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(to_string(value), context);
  }
};

}  // namespace weft::detail

template <>
struct fmt::formatter<weft::Tensor> : weft::detail::ToStringFormatter<weft::Tensor> {};
template <>
struct fmt::formatter<weft::Shape> : weft::detail::ToStringFormatter<weft::Shape> {};
template <>
struct fmt::formatter<weft::DType> : weft::detail::ToStringFormatter<weft::DType> {};
template <>
struct fmt::formatter<weft::Device> : weft::detail::ToStringFormatter<weft::Device> {};
