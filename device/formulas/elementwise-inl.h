// One struct for each entry of elementwise_ops.h. A unary gradient's second argument is the input
// x or the result y, as the entry says.
// clang-format off

struct Neg {
  template <class V> static WEFT_FORMULA V value(V x) { return -x; }
  template <class V> static WEFT_FORMULA V gradient(V dy, V) { return -dy; }
};

struct Abs {
  template <class V> static WEFT_FORMULA V value(V x) { return abs(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) { return select(x < V(0), -dy, select(x == V(0), V(0), dy)); }
};

// Steps, whose slope is 0 wherever they have one.
struct Flat {
  template <class V> static WEFT_FORMULA V gradient(V, V) { return V(0); }
  template <class V> static WEFT_FORMULA V left(V, V, V) { return V(0); }
  template <class V> static WEFT_FORMULA V right(V, V, V) { return V(0); }
};

struct Sign : Flat {
  template <class V> static WEFT_FORMULA V value(V x) { return select(x > V(0), V(1), select(x < V(0), V(-1), x)); }
};

struct Floor : Flat {
  template <class V> static WEFT_FORMULA V value(V x) { return floor(x); }
};

struct Ceil : Flat {
  template <class V> static WEFT_FORMULA V value(V x) { return ceil(x); }
};

// Halves go to the even neighbour.
struct Round : Flat {
  template <class V> static WEFT_FORMULA V value(V x) { return rint(x); }
};

struct Exp {
  template <class V> static WEFT_FORMULA V value(V x) { return exp(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V y) { return dy * y; }
};

struct Log {
  template <class V> static WEFT_FORMULA V value(V x) { return log(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) { return dy / x; }
};

struct Log1p {
  template <class V> static WEFT_FORMULA V value(V x) { return log1p(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) { return dy / (V(1) + x); }
};

struct Square {
  template <class V> static WEFT_FORMULA V value(V x) { return x * x; }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) { return dy * (x + x); }
};

struct Sqrt {
  template <class V> static WEFT_FORMULA V value(V x) { return sqrt(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V y) { return dy / (y + y); }
};

struct Rsqrt {
  template <class V> static WEFT_FORMULA V value(V x) { return V(1) / sqrt(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V y) { return dy * V(-0.5) * y * y * y; }
};

struct Sin {
  template <class V> static WEFT_FORMULA V value(V x) { return sin(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) { return dy * cos(x); }
};

struct Cos {
  template <class V> static WEFT_FORMULA V value(V x) { return cos(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) { return -dy * sin(x); }
};

struct Tan {
  template <class V> static WEFT_FORMULA V value(V x) { return tan(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V y) { return dy * fma(y, y, V(1)); }
};

struct Erf {
  template <class V> static WEFT_FORMULA V value(V x) { return erf(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) {
    return dy * V(2 * std::numbers::inv_sqrtpi) * exp_nonpositive(-x * x);
  }
};

struct Tanh {
  template <class V> static WEFT_FORMULA V value(V x) { return tanh(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V y) { return dy * (V(1) - y * y); }
};

struct Sigmoid {
  template <class V> static WEFT_FORMULA V value(V x) { return V(1) / (V(1) + exp(-x)); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V y) { return dy * y * (V(1) - y); }
};

// Compared this way round, so that NaN passes through.
struct Relu {
  template <class V> static WEFT_FORMULA V value(V x) { return larger(V(0), x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V y) { return select(y == V(0), y, dy); }
};

// x times the standard normal distribution function: the exact form, not the tanh one.
struct Gelu {
  template <class V> static WEFT_FORMULA V cdf(V x) {
    return V(0.5) * erfc(x * V(-std::numbers::sqrt2 / 2));
  }
  template <class V> static WEFT_FORMULA V value(V x) { return x * cdf(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) {
    const V peak = V(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    return dy * fma(x, peak * exp_nonpositive(V(-0.5) * x * x), cdf(x));
  }
};

// x sigmoid(2u) is the usual x (1 + tanh u) / 2, with u = sqrt(2 / pi) (x + 0.044715 x^3).
struct GeluTanh {
  static constexpr double linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double cubic = 0.044715 * linear;
  template <class V> static WEFT_FORMULA V gate(V x) {
    return Sigmoid::value(x * fma(x * x, V(cubic), V(linear)));
  }
  template <class V> static WEFT_FORMULA V value(V x) { return x * gate(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) {
    const V s = gate(x);
    return dy * fma(x * s * (V(1) - s), fma(x * x, V(3 * cubic), V(linear)), s);
  }
};

struct Silu {
  template <class V> static WEFT_FORMULA V value(V x) { return x / (V(1) + exp(-x)); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) {
    const V s = Sigmoid::value(x);
    return dy * s * fma(x, V(1) - s, V(1));
  }
};

struct Softplus {
  template <class V> static WEFT_FORMULA V value(V x) { return Relu::value(x) + log1p(exp(-abs(x))); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) { return dy * Sigmoid::value(x); }
};

struct Add {
  template <class V> static WEFT_FORMULA V value(V a, V b) { return a + b; }
  template <class V> static WEFT_FORMULA V left(V dy, V, V) { return dy; }
  template <class V> static WEFT_FORMULA V right(V dy, V, V) { return dy; }
};

struct Sub {
  template <class V> static WEFT_FORMULA V value(V a, V b) { return a - b; }
  template <class V> static WEFT_FORMULA V left(V dy, V, V) { return dy; }
  template <class V> static WEFT_FORMULA V right(V dy, V, V) { return -dy; }
};

struct Mul {
  template <class V> static WEFT_FORMULA V value(V a, V b) { return a * b; }
  template <class V> static WEFT_FORMULA V left(V dy, V, V b) { return dy * b; }
  template <class V> static WEFT_FORMULA V right(V dy, V a, V) { return dy * a; }
};

struct Div {
  template <class V> static WEFT_FORMULA V value(V a, V b) { return a / b; }
  template <class V> static WEFT_FORMULA V left(V dy, V, V b) { return dy / b; }
  template <class V> static WEFT_FORMULA V right(V dy, V a, V b) { return -dy * (a / b / b); }
};

// `value` where a remainder, which has the dividend's sign, is on the other side of 0 from `b`.
template <class V> WEFT_FORMULA V if_opposed(V remainder, V b, V value) {
  return select(select(b < V(0), -remainder, remainder) < V(0), value, V(0));
}

struct FloorDivide : Flat {
  template <class V> static WEFT_FORMULA V value(V a, V b) {
    const V r = fmod(a, b);
    return select(is_nan(r), exact_quotient(a, b), exact_quotient(a - r, b) - if_opposed(r, b, V(1)));
  }
};

// With the divisor's sign, as in Python.
struct Mod {
  template <class V> static WEFT_FORMULA V value(V a, V b) {
    const V r = fmod(a, b);
    return r + if_opposed(r, b, b);
  }
  template <class V> static WEFT_FORMULA V left(V dy, V, V) { return dy; }
  template <class V> static WEFT_FORMULA V right(V dy, V a, V b) { return -dy * FloorDivide::value(a, b); }
};

// Constant in a where b is 0, and in b where a is 0.
struct Pow {
  template <class V> static WEFT_FORMULA V value(V a, V b) { return pow(a, b); }
  template <class V> static WEFT_FORMULA V left(V dy, V a, V b) {
    return select(b == V(0), V(0), dy * b * pow(a, b - V(1)));
  }
  template <class V> static WEFT_FORMULA V right(V dy, V a, V b) {
    return select(a == V(0), V(0), dy * pow(a, b) * log(a));
  }
};

// A NaN wins, and equal values share the gradient.
struct Maximum {
  template <class V> static WEFT_FORMULA V value(V a, V b) { return select(is_nan(a), a, larger(a, b)); }
  template <class V> static WEFT_FORMULA V left(V dy, V a, V b) {
    return select(a < b, V(0), select(a == b, V(0.5) * dy, dy));
  }
  template <class V> static WEFT_FORMULA V right(V dy, V a, V b) { return left(dy, b, a); }
};

struct Minimum {
  template <class V> static WEFT_FORMULA V value(V a, V b) { return select(is_nan(a), a, smaller(a, b)); }
  template <class V> static WEFT_FORMULA V left(V dy, V a, V b) { return Maximum::left(dy, b, a); }
  template <class V> static WEFT_FORMULA V right(V dy, V a, V b) { return Maximum::left(dy, a, b); }
};

struct Prelu {
  template <class V> static WEFT_FORMULA V value(V x, V slope) { return select(x > V(0), x, x * slope); }
  template <class V> static WEFT_FORMULA V left(V dy, V x, V slope) { return select(x > V(0), dy, dy * slope); }
  template <class V> static WEFT_FORMULA V right(V dy, V x, V) { return select(x > V(0), V(0), dy * x); }
};

struct Eq { template <class V> static WEFT_FORMULA V value(V a, V b) { return select(a == b, V(1), V(0)); } };
struct Ne { template <class V> static WEFT_FORMULA V value(V a, V b) { return select(a == b, V(0), V(1)); } };
struct Lt { template <class V> static WEFT_FORMULA V value(V a, V b) { return select(a < b, V(1), V(0)); } };
struct Le { template <class V> static WEFT_FORMULA V value(V a, V b) { return select(a < b, V(1), Eq::value(a, b)); } };
struct Gt { template <class V> static WEFT_FORMULA V value(V a, V b) { return Lt::value(b, a); } };
struct Ge { template <class V> static WEFT_FORMULA V value(V a, V b) { return Le::value(b, a); } };

struct LogicalAnd {
  template <class V> static WEFT_FORMULA V value(V a, V b) { return select(a == V(0), V(0), Ne::value(b, V(0))); }
};

struct LogicalOr {
  template <class V> static WEFT_FORMULA V value(V a, V b) { return select(a == V(0), Ne::value(b, V(0)), V(1)); }
};

struct Where {
  template <class V> static WEFT_FORMULA V value(V condition, V a, V b) { return select(condition == V(0), b, a); }
};

struct WhereEqual {
  template <class V> static WEFT_FORMULA V value(V a, V b, V kept) { return select(a == b, kept, V(0)); }
};

struct Clamp {
  template <class V> static WEFT_FORMULA V value(V x, V low, V high) {
    return Minimum::value(high, Maximum::value(low, x));
  }
};
// clang-format on
