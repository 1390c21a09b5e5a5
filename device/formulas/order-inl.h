template <class T>
using SortKey = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// An unsigned number that rises as `x` comes later in the order.
template <class T>
WEFT_FORMULA SortKey<T> sort_key(T x, Order order) {
  using Key = SortKey<T>;
  constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);
  const Key flip = order.descending ? ~Key{0} : 0;
  const Key bits = x == 0 ? 0 : std::bit_cast<Key>(x);  // -0 ties with 0
  if constexpr (std::is_integral_v<T>) {
    return bits ^ sign ^ flip;
  } else {
    const Key key = ((bits & sign) != 0 ? ~bits : bits | sign) ^ flip;
    return !std::isnan(x) ? key : order.nan_first ? 0 : ~Key{0};
  }
}
