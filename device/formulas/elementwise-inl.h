// One struct for each entry of elementwise_ops.h. A unary gradient's second argument is the input
// x or the result y, as the entry says.
// clang-format off

struct Neg {
  template <class V> static WEFT_FORMULA V value(V x) { return -x; }
  template <class V> static WEFT_FORMULA V gradient(V dy, V) { return -dy; }
};

struct Exp {
  template <class V> static WEFT_FORMULA V value(V x) { return exp(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V y) { return dy * y; }
};

struct Log {
  template <class V> static WEFT_FORMULA V value(V x) { return log(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V x) { return dy / x; }
};

struct Sqrt {
  template <class V> static WEFT_FORMULA V value(V x) { return sqrt(x); }
  template <class V> static WEFT_FORMULA V gradient(V dy, V y) { return dy / (y + y); }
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
  template <class V> static WEFT_FORMULA V value(V x) { return select(x < V(0), V(0), x); }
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
// clang-format on

/// Calls `function(Formula{})` with the op's formula.
template <class Function>
WEFT_FORMULA void with_formula(UnaryOp op, const Function& function) {
#define WEFT_CASE(name, Formula, ...) \
  if (op == decltype(op)::Formula) function(Formula{});
  WEFT_UNARY_OPS(WEFT_CASE)
}

template <class Function>
WEFT_FORMULA void with_formula(BinaryOp op, const Function& function) {
  WEFT_BINARY_OPS(WEFT_CASE)
#undef WEFT_CASE
}
