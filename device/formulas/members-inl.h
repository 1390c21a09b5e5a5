// How a device's elementwise kernel finds the formula, and the member of it, that it is to apply.

// clang-format off
struct Value { template <class F, class... V> static WEFT_FORMULA auto of(V... x) { return F::value(x...); } };
struct Gradient { template <class F, class... V> static WEFT_FORMULA auto of(V... x) { return F::gradient(x...); } };
struct Left { template <class F, class... V> static WEFT_FORMULA auto of(V... x) { return F::left(x...); } };
struct Right { template <class F, class... V> static WEFT_FORMULA auto of(V... x) { return F::right(x...); } };
// clang-format on

/// The table, from a function template `map<Member, Op, Operand...>`.
#define WEFT_ELEMENTWISE_TABLE(map)                                                            \
  {map<Value, UnaryOp, 0>,        map<Gradient, UnaryOp, 0, 1>,  map<Value, BinaryOp, 0, 1>,   \
   map<Left, BinaryOp, 0, 1, 2>,  map<Right, BinaryOp, 0, 1, 2>, map<Value, Comparison, 0, 1>, \
   map<Value, TernaryOp, 0, 1, 2>}

/// Calls `function(T{})` with the type that a map computes in. Integers have no gradients.
template <class Member, class Function>
void with_number(DType computed_in, const Function& function) {
  if constexpr (std::is_same_v<Member, Value>) {
    if (!is_floating(computed_in)) return function(int64_t{});
  }
  computed_in == DType::F64 ? function(double{}) : function(float{});
}

/// Calls `function(Formula{})` with the op's formula, if that takes T. `Wanted` rules out, at
/// compile time, ops that the caller never meets.
#define WEFT_CASE(name, Formula, numbers, ...)                                       \
  if constexpr (Wanted::has(decltype(op)::Formula) &&                                \
                (Numbers::numbers == Numbers::Any || std::is_floating_point_v<T>)) { \
    if (op == decltype(op)::Formula) function(Formula{});                            \
  }
#define WEFT_DEFINE_CHOICE(Op, LIST)                                \
  template <class T, class Wanted = EveryOp, class Function>        \
  WEFT_FORMULA void with_formula(Op op, const Function& function) { \
    LIST(WEFT_CASE)                                                 \
  }

struct EveryOp {
  static constexpr bool has(auto) { return true; }
};

struct Activations {
  static constexpr bool has(UnaryOp op) { return is_activation(op); }
};

WEFT_DEFINE_CHOICE(UnaryOp, WEFT_UNARY_OPS)
WEFT_DEFINE_CHOICE(BinaryOp, WEFT_BINARY_OPS)
WEFT_DEFINE_CHOICE(Comparison, WEFT_COMPARISONS)
WEFT_DEFINE_CHOICE(TernaryOp, WEFT_TERNARY_OPS)
#undef WEFT_DEFINE_CHOICE
#undef WEFT_CASE
