"""The peers' side of the rows for dense and sparse products, k-means and conjugate gradients."""

import importlib

import numpy as np
from array_peers import noise, repeated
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


def poisson(side: int) -> Matrix:
    i = np.arange(side * side, dtype=np.int32)
    y, x = np.divmod(i, side)
    present = np.stack([y > 0, x > 0, x >= 0, x + 1 < side, y + 1 < side], 1)
    columns = i[:, None] + np.array([-side, -1, 0, 1, side], np.int32)
    values = np.broadcast_to(np.array([-1, -1, 4, -1, -1], np.float32), present.shape)
    return np.append(0, present.sum(1).cumsum()).astype(np.int32), columns[present], values[present]


def power_law(n: int) -> Matrix:
    def scatter(count: int) -> NDArray[np.int32]:
        return (np.arange(count, dtype=np.int64) * 0x9E3779B1 % 2**32 % n).astype(np.int32)

    starts = np.append(0, (n // (8 * scatter(n) + 8) + 2).cumsum()).astype(np.int32)
    return starts, scatter(int(starts[-1])), np.ones(starts[-1], np.float32)


def upload(peer: Peer, matrix: Matrix) -> Array:
    shape = (len(matrix[0]) - 1,) * 2
    starts, columns, values = (peer.upload(it) for it in matrix)
    if isinstance(peer, CuPy):
        module = importlib.import_module("cupyx.scipy.sparse")
        return module.csr_matrix((values, columns, starts), shape=shape)
    return peer.xp.sparse_csr_tensor(starts, columns, values, shape)


def sparse(peer: Peer, matrix: Matrix, repeat: int) -> Job:
    starts, columns, values = matrix
    a, x = upload(peer, matrix), noise(peer, len(starts) - 1)

    def check() -> bool:
        expected = np.add.reduceat(values * peer.download(x)[columns], starts[:-1], dtype=float)
        return bool(np.allclose(peer.download(a @ x), expected, rtol=1e-3, atol=1e-4))

    return repeated(peer, lambda: a @ x, check, repeat)


def kmeans(peer: Peer, n: int, repeat: int) -> Job:
    x, numbers = noise(peer, n, 32), peer.upload(np.arange(16))
    centres = x[:16] + 0

    def reset() -> None:
        centres[...] = x[:16]

    def work() -> None:
        labels = ((centres * centres).sum(1) - 2 * (x @ centres.T)).argmin(1)
        members = convert(peer, labels[:, None] == numbers, "float32")
        centres[...] = members.T @ x / members.sum(0)[:, None]

    def check() -> bool:
        reset()
        work()
        points = peer.download(x).astype(float)
        labels = ((points[:16] ** 2).sum(1) - 2 * points @ points[:16].T).argmin(1)
        return bool(np.allclose(peer.download(centres[0]), points[labels == 0].mean(0), atol=3e-3))

    return Job(work, check, repeat, reset)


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


def job(peer: Peer, row: str, n: int, repeat: int) -> Job | None:
    if not row.startswith("product-") or isinstance(peer, TorchCompile):
        return None
    name = row.removeprefix("product-")
    if name in ("poisson", "power-law"):
        return sparse(peer, poisson(n) if name == "poisson" else power_law(n), repeat)
    if name in ("kmeans", "cg"):
        return (kmeans if name == "kmeans" else conjugate_gradient)(peer, n, repeat)
    shapes: dict[str, tuple[tuple[int, ...], tuple[int, ...]]] = {
        "tall": ((n, 32), (32, 16)),
        "deep": ((32, n), (n, 32)),
        "batch": ((n, 64, 64), (n, 64, 64)),
    }
    left, right = shapes.get(name, ((n, n), (n, n)))
    element = {"f16": "float16", "f64": "float64"}.get(name, "float32")
    return dense(peer, left, right, element, repeat)


MORE_ROWS.append(job)
