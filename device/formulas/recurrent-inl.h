// The cells, with gates in PyTorch's order. `x` and `h` are the projections of the input and of
// the last hidden state, one value for each gate.

/// Gates i, f, g, o; states h, c.  c' = f c + i g,  h' = o tanh(c').
struct LstmCell {
  static constexpr Cell cell = Cell::Lstm;

  template <class V>
  static WEFT_FORMULA void forward(const V* x, const V* h, V* state, V* kept) {
    const V i = kept[0] = Sigmoid::value(x[0] + h[0]);
    const V f = kept[1] = Sigmoid::value(x[1] + h[1]);
    const V g = kept[2] = tanh(x[2] + h[2]);
    const V o = kept[3] = Sigmoid::value(x[3] + h[3]);
    state[1] = fma(f, state[1], i * g);
    state[0] = o * tanh(state[1]);
  }

  /// Turns `dstate` from the new state's gradient into the old one's, less what comes through `h`.
  template <class V>
  static WEFT_FORMULA void backward(const V* kept, const V* before, const V* after, V* dstate,
                                    V* dx, V* dh) {
    const V i = kept[0], f = kept[1], g = kept[2], o = kept[3];
    const V squashed = tanh(after[1]);
    const V dc = dstate[1] + Tanh::gradient(dstate[0] * o, squashed);
    dx[0] = dh[0] = Sigmoid::gradient(dc * g, i);
    dx[1] = dh[1] = Sigmoid::gradient(dc * before[1], f);
    dx[2] = dh[2] = Tanh::gradient(dc * i, g);
    dx[3] = dh[3] = Sigmoid::gradient(dstate[0] * squashed, o);
    dstate[0] = V(0);
    dstate[1] = dc * f;
  }
};

/// Gates r, z, n.  n = tanh(x_n + r h_n),  h' = (1 - z) n + z h.
struct GruCell {
  static constexpr Cell cell = Cell::Gru;

  template <class V>
  static WEFT_FORMULA void forward(const V* x, const V* h, V* state, V* kept) {
    const V r = kept[0] = Sigmoid::value(x[0] + h[0]);
    const V z = kept[1] = Sigmoid::value(x[1] + h[1]);
    const V n = kept[2] = tanh(fma(r, h[2], x[2]));
    kept[3] = h[2];
    state[0] = fma(z, state[0] - n, n);
  }

  template <class V>
  static WEFT_FORMULA void backward(const V* kept, const V* before, const V*, V* dstate, V* dx,
                                    V* dh) {
    const V r = kept[0], z = kept[1], n = kept[2];
    dx[2] = Tanh::gradient(dstate[0] * (V(1) - z), n);
    dh[2] = dx[2] * r;
    dx[0] = dh[0] = Sigmoid::gradient(dx[2] * kept[3], r);
    dx[1] = dh[1] = Sigmoid::gradient(dstate[0] * (before[0] - n), z);
    dstate[0] = dstate[0] * z;
  }
};

// A step for some units of one row: those that `units` loads and stores from the start of an array.

template <class Formula, class T, class Units>
WEFT_FORMULA void step_forward(const CellArgs& args, int64_t row, Units units) {
  constexpr int gates = gates_of(Formula::cell);
  constexpr int states = states_of(Formula::cell);
  const CellStep& step = args.step;
  const auto* bias = static_cast<const T*>(args.hidden_bias);
  using V = decltype(units.load(bias));
  V x[gates], h[gates], state[states], kept[kept_per_unit] = {};
  for (int s = 0; s < states; ++s)
    state[s] =
        units.load(static_cast<const T*>(args.before) + s * step.state_stride + row * step.width);
  if (step.lengths == nullptr || step.time < step.lengths[row]) {
    for (int g = 0; g < gates; ++g) {
      const int64_t at = (row * gates + g) * step.width;
      x[g] = units.load(static_cast<const T*>(args.input) + at);
      h[g] = units.load(static_cast<const T*>(args.hidden) + at);
      if (bias != nullptr) h[g] = h[g] + units.load(bias + g * step.width);
    }
    Formula::forward(x, h, state, kept);
  }
  for (int s = 0; s < states; ++s)
    units.store(static_cast<T*>(args.after) + s * step.state_stride + row * step.width, state[s]);
  if (args.kept == nullptr) return;
  for (int k = 0; k < kept_per_unit; ++k)
    units.store(static_cast<T*>(args.kept) + (row * kept_per_unit + k) * step.width, kept[k]);
}

template <class Formula, class T, class Units>
WEFT_FORMULA void step_backward(const CellBackwardArgs& args, int64_t row, Units units) {
  constexpr int gates = gates_of(Formula::cell);
  constexpr int states = states_of(Formula::cell);
  const CellStep& step = args.step;
  using V = decltype(units.load(static_cast<const T*>(args.kept)));
  V before[states], after[states], dstate[states], kept[kept_per_unit], dx[gates] = {},
                                                                        dh[gates] = {};
  for (int s = 0; s < states; ++s) {
    const int64_t at = s * step.state_stride + row * step.width;
    before[s] = units.load(static_cast<const T*>(args.before) + at);
    after[s] = units.load(static_cast<const T*>(args.after) + at);
    dstate[s] = units.load(static_cast<const T*>(args.dafter) + at);
  }
  for (int k = 0; k < kept_per_unit; ++k)
    kept[k] = units.load(static_cast<const T*>(args.kept) + (row * kept_per_unit + k) * step.width);
  if (step.lengths == nullptr || step.time < step.lengths[row])
    Formula::backward(kept, before, after, dstate, dx, dh);
  for (int g = 0; g < gates; ++g) {
    units.store(static_cast<T*>(args.dinput) + (row * gates + g) * step.width, dx[g]);
    units.store(static_cast<T*>(args.dhidden) + (row * gates + g) * step.width, dh[g]);
  }
  for (int s = 0; s < states; ++s) {
    T* dbefore = static_cast<T*>(args.dbefore) + s * step.state_stride + row * step.width;
    units.store(dbefore, units.load(dbefore) + dstate[s]);
  }
}

template <class Function>
WEFT_FORMULA void with_cell(Cell cell, const Function& function) {
  cell == Cell::Lstm ? function(LstmCell{}) : function(GruCell{});
}
