"""The array types in the signatures of the catalog's and the predictors' kernels."""

from numba import types

# Inputs are declared read-only so that one compiled version takes both mapped files and ordinary arrays.
BYTES = types.Array(types.uint8, 1, "C", readonly=True)
INTS = types.Array(types.int32, 1, "C", readonly=True)
LONGS = types.Array(types.int64, 1, "C", readonly=True)
HASHES = types.Array(types.uint64, 1, "C", readonly=True)
FLOATS = types.Array(types.float64, 1, "C", readonly=True)
MASK = types.Array(types.boolean, 1, "C", readonly=True)
TABLE = types.Array(types.int32, 2, "C", readonly=True)

INTS_OUT = types.int32[::1]
LONGS_OUT = types.int64[::1]
HASHES_OUT = types.uint64[::1]
FLOATS_OUT = types.float64[::1]
SCORES_OUT = types.float32[::1]
