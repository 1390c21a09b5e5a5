/// The order of topk and argmax: largest first, with NaN the largest, and ties by their places.
template <class T>
WEFT_FORMULA bool ranks_before(T a, std::int64_t place_a, T b, std::int64_t place_b) {
  if (a < b || a > b) return a > b;
  return std::isnan(a) == std::isnan(b) ? place_a < place_b : std::isnan(a);
}
