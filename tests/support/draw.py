"""The operands of a case in op_cases.py, the same for tapegrad and PyTorch."""

import zlib

import numpy as np

STORED_SEEDS = 2


class Draw:
    """Random sizes and tensors for one run of a case. `t` is the library and `F` its functional."""

    def __init__(self, library, name, seed, dtype):
        self.t, self.F, self.dtype = library, library.nn.functional, getattr(library, dtype)
        self.kind = "f" if "float" in dtype else dtype[0]
        self.is_ours = library.__name__ == "tapegrad"
        self.random = np.random.RandomState([zlib.crc32(name.encode()), seed])
        self.largest = 4 if seed < STORED_SEEDS else 19
        self.a, self.b, self.c, self.d = self.random.randint(2, self.largest + 1, 4).tolist()
        self.leaves = []

    def uniform(self, low, high, shape):
        return self.random.uniform(low, high, shape).astype(np.float32)

    def constant(self, *shape, low=-2.0, high=2.0):
        """Integers spread four times as far, and bools hold where the number is positive."""
        values = self.uniform(low, high, shape or (self.a, self.b, self.c))
        if self.kind == "i":
            values = np.ceil(4 * values)
        elif self.kind == "b":
            values = values > 0
        return self.t.tensor(values).to(self.dtype)

    def x(self, *shape, **limits):
        """An input whose gradient is compared. Without a shape, it has one of three axes."""
        leaf = self.constant(*shape, **limits)
        if self.kind == "f":
            self.leaves.append(leaf.requires_grad_())
        return leaf

    def pair(self, **limits):
        """Two inputs that broadcast."""
        return self.x(self.a, 1, self.c, **limits), self.x(self.b, self.c, **limits)

    def mask(self, *shape):
        return self.t.tensor(self.uniform(-1, 1, shape or (self.b, self.c)) > 0)

    def ids(self, below, *shape):
        return self.t.tensor(self.random.randint(0, below, shape).astype(np.int64))

    def distinct_ids(self, *shape):
        """Each line along axis 1 is a permutation."""
        return self.t.tensor(self.uniform(0, 1, shape).argsort(1))

    def axis(self):
        return int(self.random.randint(-3, 3))

    def once(self, set_up):
        """For work that the benchmark does not time."""
        return set_up()
