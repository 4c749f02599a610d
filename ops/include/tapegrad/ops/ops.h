#pragma once

// Every op.

#include "tapegrad/kernels/precision.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/attention.h"
#include "tapegrad/ops/comparison.h"
#include "tapegrad/ops/concat.h"
#include "tapegrad/ops/convolution.h"
#include "tapegrad/ops/copy.h"
#include "tapegrad/ops/dropout.h"
#include "tapegrad/ops/einsum.h"
#include "tapegrad/ops/indexing.h"
#include "tapegrad/ops/layer_norm.h"
#include "tapegrad/ops/loss.h"
#include "tapegrad/ops/lstm.h"
#include "tapegrad/ops/matmul.h"
#include "tapegrad/ops/reduction.h"
#include "tapegrad/ops/rotary.h"
#include "tapegrad/ops/softmax.h"
#include "tapegrad/ops/unary.h"
#include "tapegrad/ops/views.h"
