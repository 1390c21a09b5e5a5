// A training step of each model in examples/models/, at its default sizes.
#pragma once

#include "workloads.h"

namespace weft::bench {

Workload gru_tagger_step(DType dtype);
Workload masked_lm_step(DType dtype);
Workload conv_translator_step(DType dtype);

}  // namespace weft::bench
