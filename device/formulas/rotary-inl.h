template <class V>
WEFT_FORMULA void rotate_pair(V& first, V& second, V sine, V cosine) {
  const V turned = fma(first, cosine, -second * sine);
  second = fma(second, cosine, first * sine);
  first = turned;
}
