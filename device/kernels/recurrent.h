// One time step of a recurrent layer, apart from its matrix products.
#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

enum class Cell : std::uint8_t { Lstm, Gru };

constexpr int gates_of(Cell cell) { return cell == Cell::Lstm ? 4 : 3; }
constexpr int states_of(Cell cell) { return cell == Cell::Lstm ? 2 : 1; }
/// How many values of each unit the forward step leaves for the backward one.
inline constexpr int kept_per_unit = 4;

/// A state is [rows, width], and a cell's second lies `state_stride` elements after its first.
/// A row whose length is not above `time` keeps its state.
struct CellStep {
  Cell cell;
  int64_t rows, width, state_stride, time;
  const int64_t* lengths;  ///< or null
};

struct CellArgs {
  DType dtype;  ///< a compute dtype
  CellStep step;
  const void *input, *hidden;  ///< the two projections, [rows, gates, width]
  const void* hidden_bias;     ///< [gates, width], or null
  const void* before;
  void* after;
  void* kept;  ///< [rows, kept_per_unit, width], or null
};

struct CellBackwardArgs {
  DType dtype;
  CellStep step;
  const void *kept, *before, *after, *dafter;
  void *dinput, *dhidden;
  void* dbefore;  ///< is added to
};

struct RecurrentKernels {
  Kernel<CellArgs> forward;
  Kernel<CellBackwardArgs> backward;
};

}  // namespace weft
