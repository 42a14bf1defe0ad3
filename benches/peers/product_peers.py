"""The peers' side of the rows for dense and sparse products, k-means and conjugate gradients."""

import dataclasses
import functools
import importlib
import warnings

import numpy as np
from array_peers import RECORDED_STEPS, noise, recorded, repeated
from cuda_peers import MORE_ROWS, Array, CuPy, Job, Peer, TorchCompile
from numpy.typing import NDArray

# The row starts, the columns and the values of a square matrix.
Matrix = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float32]]


def convert(peer: Peer, x: Array, name: str) -> Array:
    return x.astype(name) if isinstance(peer, CuPy) else x.to(getattr(peer.xp, name))


def dense(peer: Peer, left: tuple[int, ...], right: tuple[int, ...], name: str, repeat: int) -> Job:
    a, b = (convert(peer, noise(peer, *shape), name) for shape in (left, right))

    def check() -> bool:
        expected = peer.download(a[..., -1, :]).astype(float) * peer.download(b[..., -1])
        found = peer.download((a @ b)[..., -1, -1:])[..., 0]
        return bool(np.allclose(found, expected.sum(-1), rtol=5e-3))

    return repeated(peer, lambda: a @ b, check, repeat)


@functools.lru_cache(maxsize=1)  # The peers share it.
def poisson(side: int) -> Matrix:
    present = np.ones((side, side, 5), bool)
    present[0, :, 0] = present[:, 0, 1] = present[:, -1, 3] = present[-1, :, 4] = False
    lengths = np.full((side, side), 5, np.int32)
    lengths[[0, -1]] -= 1
    lengths[:, [0, -1]] -= 1
    starts = np.append(np.int32(0), lengths.cumsum(dtype=np.int32))
    rows = np.arange(side * side, dtype=np.int32)
    columns = (rows[:, None] + np.array([-side, -1, 0, 1, side], np.int32)).ravel()
    values = np.tile(np.array([-1, -1, 4, -1, -1], np.float32), side * side)
    return starts, columns[present.ravel()], values[present.ravel()]


def power_law(n: int) -> Matrix:
    def scatter(count: int) -> NDArray[np.int32]:
        return (np.arange(count, dtype=np.uint32) * np.uint32(0x9E3779B1) % n).astype(np.int32)

    starts = np.append(0, (n // (8 * scatter(n) + 8) + 2).cumsum()).astype(np.int32)
    return starts, scatter(int(starts[-1])), np.ones(starts[-1], np.float32)


def upload(peer: Peer, matrix: Matrix) -> Array:
    shape = (len(matrix[0]) - 1,) * 2
    starts, columns, values = (peer.upload(it) for it in matrix)
    if isinstance(peer, CuPy):
        module = importlib.import_module("cupyx.scipy.sparse")
        csr = module.csr_matrix((values, columns, starts), shape=shape)
        # Otherwise it first compiles a check and sorts the rows, which cuSPARSE does not need.
        csr.has_canonical_format = True
        return csr
    with warnings.catch_warnings(action="ignore"):  # It says that CSR is in beta.
        return peer.xp.sparse_csr_tensor(starts, columns, values, shape, check_invariants=False)


def sparse(peer: Peer, matrix: Matrix, repeat: int) -> Job:
    starts, columns, values = matrix
    rows = len(starts) - 1
    a, x = upload(peer, matrix), noise(peer, rows)

    def check() -> bool:
        found, dense = peer.download(a @ x), peer.download(x)

        def is_right(row: int) -> bool:
            entries = slice(starts[row], starts[row + 1])
            expected = values[entries].astype(float) @ dense[columns[entries]]
            return bool(np.isclose(found[row], expected, rtol=1e-3, atol=1e-4))

        return all(map(is_right, [*range(0, rows, rows // 61 + 1), rows - 1]))

    return repeated(peer, lambda: a @ x, check, repeat)


def kmeans(peer: Peer, n: int, repeat: int) -> Job:
    x, numbers = noise(peer, n, 32), peer.upload(np.arange(16))
    centres = x[:16] + 0

    def reset() -> None:
        centres[...] = x[:16]

    @peer.compile
    def step(x: Array, centres: Array) -> Array:
        labels = ((centres * centres).sum(1) - 2 * (x @ centres.T)).argmin(1)
        members = convert(peer, labels[:, None] == numbers, "float32")
        return members.T @ x / members.sum(0)[:, None]

    def work() -> None:
        centres[...] = step(x, centres)

    def check() -> bool:
        reset()
        work()
        points = peer.download(x)
        labels = ((points[:16] ** 2).sum(1) - 2 * points @ points[:16].T).argmin(1)
        mean = points[labels == 0].mean(0, dtype=float)
        return bool(np.allclose(peer.download(centres[0]), mean, atol=3e-3))

    return dataclasses.replace(repeated(peer, work, check, repeat), reset=reset)


def conjugate_gradient(peer: Peer, side: int, repeat: int) -> Job:
    a, ones = upload(peer, poisson(side)), peer.upload(np.ones(side * side, np.float32))
    state: list[Array] = []

    def reset() -> None:
        state[:] = ones * 0, ones, ones, ones.dot(ones)

    def work() -> None:
        x, r, p, rr = state
        q = a @ p
        alpha = rr / p.dot(q)
        r = r - alpha * q
        following = r.dot(r)
        state[:] = x + alpha * p, r, r + following / rr * p, following

    def check() -> bool:
        return bool(np.allclose(peer.download(a @ state[0] + state[1]), 1, atol=0.1))

    reset()
    return Job(work, check, repeat, reset)


def recorded_conjugate_gradient(peer: Peer, side: int) -> Job:
    """PyTorch at its best: in place, with its fused multiply-adds, and in a CUDA graph."""
    a, ones = upload(peer, poisson(side)), peer.upload(np.ones(side * side, np.float32))
    x, r, p, rr = ones * 0, ones + 0, ones + 0, ones.dot(ones)

    def reset() -> None:
        x[...], r[...], p[...], rr[...] = 0, 1, 1, len(ones)

    def work() -> None:
        q = a @ p
        alpha = rr / p.dot(q)
        x.addcmul_(alpha, p)
        r.addcmul_(alpha, q, value=-1)
        following = r.dot(r)
        peer.xp.addcmul(r, following / rr, p, out=p)
        rr.copy_(following)

    def check() -> bool:
        return bool(np.allclose(peer.download(a @ x + r), 1, atol=0.1))

    note = f"in place, a CUDA graph of {RECORDED_STEPS}"
    return Job(recorded(peer, work), check, 1, reset, note, repeat=RECORDED_STEPS)


def job(peer: Peer, row: str, n: int, repeat: int) -> Job | None:
    name = row.removeprefix("product-")
    if name == row or (isinstance(peer, TorchCompile) and name != "kmeans"):
        return None
    if name in ("poisson", "power-law"):
        return sparse(peer, poisson(n) if name == "poisson" else power_law(n), repeat)
    if name in ("kmeans", "cg"):
        return (kmeans if name == "kmeans" else conjugate_gradient)(peer, n, repeat)
    if name == "cg-replay":
        # CuPy refuses to capture calls of cuSPARSE.
        return None if isinstance(peer, CuPy) else recorded_conjugate_gradient(peer, n)
    shapes: dict[str, tuple[tuple[int, ...], tuple[int, ...]]] = {
        "tall": ((n, 32), (32, 16)),
        "deep": ((32, n), (n, 32)),
        "batch": ((n, 64, 64), (n, 64, 64)),
    }
    left, right = shapes.get(name, ((n, n), (n, n)))
    element = {"f16": "float16", "f64": "float64"}.get(name, "float32")
    return dense(peer, left, right, element, repeat)


MORE_ROWS.append(job)
