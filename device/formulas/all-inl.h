// The arithmetic that every device shares. These files have no guards and include nothing: they
// are included inside a namespace, once for each Highway target (cpu/simd-inl.h) and once for
// one element at a time (scalar.h, which is what a CUDA thread runs).
//
// The includer defines WEFT_FORMULA and, for a value type V, this vocabulary:
//   V(constant)   + - * /   < > ==   select(condition, a, b)   fma(a, b, c)
//   abs   is_nan   fmod   exact_quotient
// and, unless V holds integers:
//   exp   exp_nonpositive   log   log1p   sqrt   pow   sin   cos   tan   tanh   erf   erfc
//   floor   ceil   rint

#include <weft/device/formulas/elementwise-inl.h>
#include <weft/device/formulas/norm-inl.h>
#include <weft/device/formulas/optimizer-inl.h>
#include <weft/device/formulas/order-inl.h>
#include <weft/device/formulas/random-inl.h>
#include <weft/device/formulas/rotary-inl.h>
#include <weft/device/formulas/softmax-inl.h>

// These build on the others.
#include <weft/device/formulas/fold-inl.h>
#include <weft/device/formulas/loss-inl.h>
#include <weft/device/formulas/members-inl.h>
#include <weft/device/formulas/recurrent-inl.h>
