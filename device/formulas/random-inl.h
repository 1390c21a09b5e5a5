/// Threefry-4x32 (Salmon et al., 2011): element i takes word i % 4 of block i / 4. It needs only
/// adds, rotations and xors, which every vector unit has.
struct RandomBits {
  threefry4x32_key_t key;
  std::uint32_t step, rank;

  /// `position` holds the seed, the step, the rank, and what to add to `op`.
  WEFT_FORMULA RandomBits(const std::int64_t* position, std::uint64_t op)
      : key{{low(position[0]), high(position[0]), low(op + position[3]), high(op + position[3])}},
        step(low(position[1])),
        rank(low(position[2])) {}

  WEFT_FORMULA threefry4x32_ctr_t block(std::uint32_t index_low, std::uint32_t index_high) const {
    constexpr unsigned rounds = 12;  // the fewest that pass BigCrush, by that paper
    return threefry4x32_R(rounds, {{index_low, index_high, step, rank}}, key);
  }

  static WEFT_FORMULA std::uint32_t low(std::uint64_t x) { return static_cast<std::uint32_t>(x); }
  static WEFT_FORMULA std::uint32_t high(std::uint64_t x) { return low(x >> 32); }
};

/// 24 bits as a number in [0, 1), which f32 and f64 both hold exactly.
template <class T>
WEFT_FORMULA T unit_interval(std::uint32_t bits) {
  return static_cast<T>(static_cast<std::int32_t>(bits >> 8)) * static_cast<T>(0x1p-24);
}

/// Box and Muller's transform: two uniform numbers become two normal ones.
template <class V>
WEFT_FORMULA void make_normal(V& first, V& second) {
  const V radius = sqrt(V(-2) * log(V(1) - first));
  const V angle = V(2 * std::numbers::pi) * second;
  first = radius * cos(angle);
  second = radius * sin(angle);
}

template <class V>
WEFT_FORMULA V dropped_out(V x, V uniform, V probability, V kept_scale) {
  return x * select(uniform < probability, V(0), kept_scale);
}
