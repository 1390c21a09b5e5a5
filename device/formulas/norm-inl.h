template <class V>
WEFT_FORMULA V inverse_deviation(V variance, V epsilon) {
  return V(1) / sqrt(variance + epsilon);
}

template <class V>
WEFT_FORMULA V normalized(V x, V mean, V inverse_std) {
  return (x - mean) * inverse_std;
}

// With n the normalised input and dn its gradient, the two means remove the parts of dn that would
// move the row's mean and its variance.
template <class V>
WEFT_FORMULA V layer_norm_gradient(V n, V dn, V mean_dn, V mean_dn_n, V inverse_std) {
  return (dn - fma(n, mean_dn_n, mean_dn)) * inverse_std;
}
