"""Elementary functions, normal draws and small-matrix algebra on SIMD vectors.

At the paper's sizes a call to BLAS, LAPACK or libm costs more than its arithmetic.
"""

import math

import numpy as np
from llvmlite import binding
from numba.core import config

from binrrr_cli.methods.paper.vector.simd import (
    TILE_ROWS,
    Array,
    Vector,
    as_float,
    exponent,
    full,
    if_less,
    inner,
    item,
    lanes,
    load,
    load_as,
    lowest_bit,
    nonzero_lanes,
    power_of_two,
    rint,
    sqrt,
    store,
    total,
)

# What a product does to its output. numba would compile once for each Python literal.
SET, ADD = np.False_, np.True_

_WORD = 64  # bits
_LOG_2 = math.log(2)
_EXP_SERIES = np.array([1 / math.factorial(k) for k in range(13)])
_ATANH_SERIES = np.array([1 / (2 * k + 1) for k in range(10)])
_SIN_SERIES = np.array([(-1) ** k / math.factorial(2 * k + 1) for k in range(6)])
_COS_SERIES = np.array([(-1) ** k / math.factorial(2 * k) for k in range(7)])
_ASKED: str | None = vars(config)["CPU_FEATURES"]  # NUMBA_CPU_FEATURES, in place of this CPU's
_FEATURES = binding.get_host_cpu_features().flatten() if _ASKED is None else _ASKED
# Narrower CPUs have too few registers for a tile of two vectors a row. The sums are the same.
_WIDE_TILES = "+avx512f" in _FEATURES.split(",")


@inner
def _series(x: Vector, coefficients: Array, terms: int) -> Vector:
    value = full(coefficients[terms - 1], x)
    for k in range(terms - 2, -1, -1):
        value = value * x + coefficients[k]
    return value


@inner
def exp_negative(x: Vector) -> Vector:
    """exp(-x) for x ≥ 0. It levels off at exp(-50), before products become subnormal and slow."""
    x = if_less(50.0, x, 50.0, x)
    twos = rint(x * (-1 / _LOG_2))
    terms = 7 if lanes(x) == 16 else 13
    return _series(twos * -_LOG_2 - x, _EXP_SERIES, terms) * power_of_two(twos)


@inner
def log(x: Vector) -> Vector:
    twos = exponent(x * math.sqrt(2))
    near_one = x * power_of_two(0.0 - twos)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    terms = 5 if lanes(x) == 16 else 10
    return twos * _LOG_2 + (ratio + ratio) * _series(ratio * ratio, _ATANH_SERIES, terms)


@inner
def _uniform(state: Array) -> Vector:
    """Draws in (0, 1] from one xoshiro128++ generator (Blackman and Vigna) in each lane."""
    a, b, c, d = load(state, 0, 0), load(state, 1, 0), load(state, 2, 0), load(state, 3, 0)
    bits = (((a + d) << 7) ^ ((a + d) >> 25)) + a
    c, d = c ^ a, d ^ b
    store(state, 0, 0, a ^ d)
    store(state, 1, 0, b ^ c)
    store(state, 2, 0, c ^ (b << 9))
    store(state, 3, 0, (d << 11) ^ (d >> 21))
    return (as_float(bits) + 0.5) * 2.0**-32


@inner
def fill_normal(out: Array, state: Array) -> None:
    """Box-Muller draws into float32 rows, two at a time. `state` is 4×16 random uint32."""
    # In three passes, since a CPU overlaps only short chains of dependent instructions.
    for i in range(0, out.shape[0], 2):
        for j in range(0, out.shape[1], lanes(out)):
            store(out, i, j, _uniform(state))
            store(out, i + 1, j, _uniform(state))
    for i in range(0, out.shape[0], 2):
        for j in range(0, out.shape[1], lanes(out)):
            store(out, i, j, log(load(out, i, j)))
    for i in range(0, out.shape[0], 2):
        for j in range(0, out.shape[1], lanes(out)):
            radius = sqrt(load(out, i, j) * -2.0)
            half_angle = (load(out, i + 1, j) - 0.5) * math.pi
            sin = half_angle * _series(half_angle * half_angle, _SIN_SERIES, 6)
            cos = _series(half_angle * half_angle, _COS_SERIES, 7)
            store(out, i, j, radius * (cos * cos - sin * sin))
            store(out, i + 1, j, radius * (sin + sin) * cos)


@inner
def fill(out: Array, value: float) -> None:
    for i in range(out.shape[0]):
        for j in range(0, out.shape[1], lanes(out)):
            store(out, i, j, full(value, out))


@inner
def copy(out: Array, source: Array) -> None:
    for i in range(out.shape[0]):
        for j in range(0, out.shape[1], lanes(out)):
            store(out, i, j, load_as(source, i, j, out))


@inner
def add(out: Array, source: Array) -> None:
    for i in range(out.shape[0]):
        for j in range(0, out.shape[1], lanes(out)):
            store(out, i, j, load(out, i, j) + load_as(source, i, j, out))


@inner
def _put(out: Array, i: int, j: int, mode: np.bool_, tile: tuple[Vector, ...]) -> None:
    for row in range(TILE_ROWS):
        store(out, i + row, j, tile[row] + load(out, i + row, j) if mode == ADD else tile[row])


@inner
def multiply(out: Array, a: Array, b: Array, depth: int, mode: np.bool_) -> None:
    """SET out to a[:, :depth] @ b[:depth], or ADD that to it. `a` may be a transposed view."""
    width = lanes(out)
    paired = out.shape[1] // (2 * width) * 2 * width if _WIDE_TILES else 0
    for j in range(0, paired, 2 * width):
        for i in range(0, out.shape[0], TILE_ROWS):
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = full(0.0, out)
            for k in range(depth):
                left, right = load(b, k, j), load(b, k, j + width)
                a0, a1 = item(a, i, k), item(a, i + 1, k)
                a2, a3 = item(a, i + 2, k), item(a, i + 3, k)
                s0, s1, s2, s3 = s0 + a0 * left, s1 + a1 * left, s2 + a2 * left, s3 + a3 * left
                t0, t1, t2, t3 = t0 + a0 * right, t1 + a1 * right, t2 + a2 * right, t3 + a3 * right
            _put(out, i, j, mode, (s0, s1, s2, s3))
            _put(out, i, j + width, mode, (t0, t1, t2, t3))
    # A column without a partner takes two tiles of rows, or each sum would wait for its last term.
    stacked = out.shape[0] // (2 * TILE_ROWS) * 2 * TILE_ROWS if _WIDE_TILES else 0
    for j in range(paired, out.shape[1], width):
        for i in range(0, stacked, 2 * TILE_ROWS):
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = full(0.0, out)
            for k in range(depth):
                left = load(b, k, j)
                s0, s1 = s0 + item(a, i, k) * left, s1 + item(a, i + 1, k) * left
                s2, s3 = s2 + item(a, i + 2, k) * left, s3 + item(a, i + 3, k) * left
                t0, t1 = t0 + item(a, i + 4, k) * left, t1 + item(a, i + 5, k) * left
                t2, t3 = t2 + item(a, i + 6, k) * left, t3 + item(a, i + 7, k) * left
            _put(out, i, j, mode, (s0, s1, s2, s3))
            _put(out, i + TILE_ROWS, j, mode, (t0, t1, t2, t3))
        for i in range(stacked, out.shape[0], TILE_ROWS):
            s0 = s1 = s2 = s3 = full(0.0, out)
            for k in range(depth):
                left = load(b, k, j)
                s0, s1 = s0 + item(a, i, k) * left, s1 + item(a, i + 1, k) * left
                s2, s3 = s2 + item(a, i + 2, k) * left, s3 + item(a, i + 3, k) * left
            _put(out, i, j, mode, (s0, s1, s2, s3))


@inner
def set_gram(out: Array, tall: Array, depth: int) -> None:
    """out = tall[:depth].T @ tall[:depth], from its lower triangle."""
    width, size = lanes(out), out.shape[0]
    for j in range(0, size, width):
        multiply(out[j:, j : j + width], tall.T[j:], tall[:, j : j + width], depth, SET)
        for i in range(j):
            for k in range(j, min(j + width, size)):
                out[i, k] = item(out, k, i)


@inner
def add_sparse_product(out: Array, a: Array, b: Array) -> None:
    """out += a @ b, passing over the zeros of `a`, with exactly the sums of `multiply`."""
    width, last = lanes(out), out.shape[1] - lanes(out)
    for j in range(0, out.shape[1], 4 * width):
        j1, j2, j3 = min(j + width, last), min(j + 2 * width, last), min(j + 3 * width, last)
        for i in range(out.shape[0]):
            s0 = s1 = s2 = s3 = full(0.0, out)
            for first in range(0, a.shape[1], _WORD):
                bits = 0
                for k in range(0, min(_WORD, a.shape[1] - first), width):
                    bits |= nonzero_lanes(load(a, i, first + k)) << k
                while bits:
                    k = first + lowest_bit(bits)
                    bits &= bits - 1
                    factor = item(a, i, k)
                    s0, s1 = s0 + factor * load(b, k, j), s1 + factor * load(b, k, j1)
                    s2, s3 = s2 + factor * load(b, k, j2), s3 + factor * load(b, k, j3)
            # All are loaded before any is stored, since the last may repeat a column.
            s0, s1 = s0 + load(out, i, j), s1 + load(out, i, j1)
            s2, s3 = s2 + load(out, i, j2), s3 + load(out, i, j3)
            store(out, i, j, s0)
            store(out, i, j1, s1)
            store(out, i, j2, s2)
            store(out, i, j3, s3)


@inner
def sweep(matrix: Array, size: int, identity: Array, line: Array) -> float:
    """Turn a positive definite matrix into minus its inverse; return its log-determinant."""
    log_determinant, product = 0.0, 1.0
    for k in range(size):
        pivot = item(matrix, k, k)
        product *= pivot
        if not 1e-100 < product < 1e100:
            log_determinant, product = log_determinant + np.log(product), 1.0
        for j in range(0, matrix.shape[1], lanes(matrix)):
            store(line, 0, j, load(matrix, k, j))
        for j in range(0, matrix.shape[1], lanes(matrix)):
            others = 1.0 - load(identity, k, j)
            scaled = (load(line, 0, j) * others - load(identity, k, j)) * (1 / pivot)
            for i in range(size):
                store(matrix, i, j, load(matrix, i, j) * others - item(line, 0, i) * scaled)
            store(matrix, k, j, scaled)
    return log_determinant + np.log(product)


@inner
def _row_product(rows: Array, first: int, second: int) -> float:
    products = full(0.0, rows)
    for j in range(0, rows.shape[1], lanes(rows)):
        products += load(rows, first, j) * load(rows, second, j)
    return total(products)


@inner
def orthonormalise(rows: Array, count: int) -> float:
    """Modified Gram-Schmidt on the first rows. Returns the least length that it divided by."""
    shortest = np.inf
    for k in range(count):
        square = _row_product(rows, k, k)
        if not square > 0:
            return 0.0
        for i in range(k + 1, count):
            share = _row_product(rows, k, i) / square
            for j in range(0, rows.shape[1], lanes(rows)):
                store(rows, i, j, load(rows, i, j) - share * load(rows, k, j))
        length = np.sqrt(square)
        for j in range(0, rows.shape[1], lanes(rows)):
            store(rows, k, j, load(rows, k, j) * (1 / length))
        shortest = min(shortest, length)
    return shortest
