"""Fine-tune and run BERT models, or write your own, as in PyTorch but without it."""

from tapegrad import _C, audio, autograd, cuda, distributed, models, nn, optim, utils
from tapegrad._C import *  # noqa: F403  The ops.
from tapegrad._C import (
    DType,
    MemoryStats,
    ProfileRow,
    RowSparseGradient,
    StepReport,
    Tape,
    Tensor,
    TrainingResult,
    __version__,
    full,
    full_like,
    get_num_threads,
    instruction_set,
    manual_seed,
    memory_stats,
    ones,
    ones_like,
    rand,
    rand_like,
    randn,
    randn_like,
    randperm,
    set_num_threads,
    tensor,
    zeros,
    zeros_like,
)
from tapegrad._metrics import EvalPrediction
from tapegrad._precision import precision
from tapegrad.autograd import gradcheck, no_grad, recompute
from tapegrad.checkpoint import load_checkpoint, save_checkpoint
from tapegrad.creation import arange, as_tensor, eye, from_dlpack, from_numpy, randint, randint_like
from tapegrad.encoding import BatchEncoding
from tapegrad.finetuning import finetune
from tapegrad.pipeline import Embedder, Pipeline
from tapegrad.profiling import memory_log, profile
from tapegrad.tokenizer import Tokenizer
from tapegrad.transcriber import Transcriber, Transcript

empty_like = zeros_like  # So that results repeat.

dtype = DType
bool = dtype.bool
int32 = dtype.int32
int64 = long = dtype.int64
bfloat16 = dtype.bfloat16
float16 = dtype.float16
float32 = dtype.float32
float64 = dtype.float64

__all__ = [
    "BatchEncoding",
    "DType",
    "Embedder",
    "EvalPrediction",
    "MemoryStats",
    "Pipeline",
    "ProfileRow",
    "RowSparseGradient",
    "StepReport",
    "Tape",
    "Tensor",
    "Tokenizer",
    "TrainingResult",
    "Transcriber",
    "Transcript",
    "__version__",
    "arange",
    "as_tensor",
    "audio",
    "autograd",
    "bfloat16",
    "bool",
    "cuda",
    "distributed",
    "dtype",
    "empty_like",
    "eye",
    "finetune",
    "float16",
    "float32",
    "float64",
    "from_dlpack",
    "from_numpy",
    "full",
    "full_like",
    "get_num_threads",
    "gradcheck",
    "instruction_set",
    "int32",
    "int64",
    "load_checkpoint",
    "long",
    "manual_seed",
    "memory_log",
    "memory_stats",
    "models",
    "nn",
    "no_grad",
    "ones",
    "ones_like",
    "optim",
    "precision",
    "profile",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "recompute",
    "save_checkpoint",
    "set_num_threads",
    "tensor",
    "utils",
    "zeros",
    "zeros_like",
]
__all__ += _C.__all__
