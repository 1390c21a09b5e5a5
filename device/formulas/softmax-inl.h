// For a row x:  e = exp(x - shift),  p = e * scale,  y = log p = (x - shift) - log_total.
// A row of nothing but -inf is masked: its exponentials sum to 0, p is 0 and y is -inf. A NaN or
// +inf makes the sum NaN, and so the whole row.

template <class V>
WEFT_FORMULA V softmax_shift(V maximum) {
  return select(maximum == V(-infinity), V(0), maximum);
}

template <class V>
WEFT_FORMULA V softmax_scale(V total) {
  return select(total == V(0), V(0), V(1) / total);
}

template <class V>
WEFT_FORMULA V softmax_log_total(V total) {
  return select(total == V(0), V(0), log(total));
}

// dp_j/dx_i = p_j ([i = j] - p_i), so dx = p (dp - sum(dp p)).
template <class V>
WEFT_FORMULA V softmax_gradient(V p, V dp, V sum_dp_p) {
  return p * (dp - sum_dp_p);
}

// dy_j/dx_i = [i = j] - p_i, so dx = dy - exp(y) sum(dy).
template <class V>
WEFT_FORMULA V log_softmax_gradient(V y, V dy, V sum_dy) {
  return dy - exp_nonpositive(y) * sum_dy;
}

// The same two from a result y of either kind: `sum` is the row's sum of `softmax_upstream_term`.
// Where the probability is 0 the upstream gradient may be infinite, and 0 times that is 0.

template <class V>
WEFT_FORMULA V softmax_upstream_term(bool logarithmic, V y, V dy) {
  return logarithmic ? dy : select(y == V(0), V(0), dy * y);
}

template <class V>
WEFT_FORMULA V softmax_input_gradient(bool logarithmic, V y, V dy, V sum) {
  return logarithmic ? log_softmax_gradient(y, dy, sum)
                     : softmax_gradient(y, select(y == V(0), V(0), dy), sum);
}
