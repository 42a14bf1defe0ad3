"""The peers' side of the rows for arrays: the expressions that their users write.

CuPy and PyTorch run them as they are, and `torch.compile` compiles them for the row's shapes.
"""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from cuda_peers import MORE_ROWS, Array, CuPy, Job, Peer

TAU, WEIGHT = 0.02, 0.1
SIGMA = 1 / (8 * TAU)
RECORDED_STEPS = 100
LONGEST_SAMPLE = 0.05  # seconds


def noise(peer: Peer, *shape: int) -> Array:
    if isinstance(peer, CuPy):
        return peer.xp.random.random(shape, dtype=np.float32)
    return peer.xp.rand(shape, device="cuda")


def repeated(peer: Peer, work: Callable[[], object], check: Callable[[], bool], repeat: int) -> Job:
    """Calls `work` that many times a sample, or fewer if it is slow."""
    work()  # This compiles.
    peer.synchronize()
    start = time.perf_counter()
    work()
    peer.synchronize()
    calls = min(repeat, math.ceil(LONGEST_SAMPLE / (time.perf_counter() - start)))
    return Job(work, check, calls, repeat=calls)


def resolvent(xp: Any, p: Array, n: Array, f: Array) -> Array:
    s = 2.0 * n
    v = p + s
    length = xp.sqrt((v * v).sum(2))
    return v / (length / (2.0 * xp.sqrt(f + 1.0))).clip(1.0, None)[..., None] - s


def recorded(peer: Peer, work: Callable[[], object]) -> Callable[[], object]:
    """A CUDA graph of RECORDED_STEPS calls. It keeps `work`, and so the arrays that that uses."""
    xp = peer.xp
    work()  # Compiling is not allowed in a capture.
    peer.synchronize()
    if isinstance(peer, CuPy):
        with xp.cuda.Stream(non_blocking=True) as stream:
            work()  # Each stream has a memory pool of its own to fill.
            stream.begin_capture()
            for _ in range(RECORDED_STEPS):
                work()
            graph = stream.end_capture()
        return lambda: (graph.launch(stream), work)
    graph = xp.cuda.CUDAGraph()
    with xp.cuda.graph(graph):
        for _ in range(RECORDED_STEPS):
            work()
    return lambda: (graph.replay(), work)


def steps(peer: Peer, row: str, pixels: int, repeat: int) -> Job:
    shape = (200, 300) if pixels == 200 * 300 else (math.isqrt(pixels),) * 2
    xp, inputs = peer.xp, (noise(peer, *shape, 2), noise(peer, *shape, 2), noise(peer, *shape))
    step = peer.compile(lambda p, n, f: resolvent(xp, p, n, f))

    def check() -> bool:
        expected = resolvent(np, *(peer.download(it[-2:]) for it in inputs))
        return bool(np.allclose(peer.download(step(*inputs)[-2:]), expected, rtol=0, atol=1e-3))

    if row != "array-replay":
        return repeated(peer, lambda: step(*inputs), check, repeat)
    note = f"a CUDA graph of {RECORDED_STEPS}"
    return Job(recorded(peer, lambda: step(*inputs)), check, repeat // RECORDED_STEPS, note=note)


def reduction(peer: Peer, row: str, len_: int, repeat: int) -> Job:
    _, name, which = row.split("-")
    shapes = {"square": (math.isqrt(len_),) * 2, "tall": (len_ // 3, 3), "wide": (3, len_ // 3)}
    x, axis = noise(peer, *shapes[which[:-1]]), int(which[-1])
    work = peer.compile((lambda x: x.sum(axis)) if name == "sum" else lambda x: x.argmin(axis))

    def check() -> bool:
        line, found = peer.download(x[-1] if axis else x[:, -1]), work(x)[-1].item()
        if name == "sum":
            return bool(np.isclose(found, line.sum(dtype=np.float64), rtol=1e-3))
        return bool(line[found] == line.min())

    return repeated(peer, lambda: work(x), check, repeat)


def softmax(peer: Peer, len_: int, repeat: int) -> Job:
    def by_hand(xp: Any, x: Array) -> Array:
        e = xp.exp(x - x.max(1, keepdims=True))
        return e / e.sum(1, keepdims=True)

    x, is_cupy = noise(peer, len_ // 1024, 1024), isinstance(peer, CuPy)
    work = peer.compile((lambda x: by_hand(peer.xp, x)) if is_cupy else lambda x: x.softmax(1))

    def check() -> bool:
        return bool(np.allclose(peer.download(work(x)[-2:]), by_hand(np, peer.download(x[-2:]))))

    job = repeated(peer, lambda: work(x), check, repeat)
    job.note = "" if is_cupy else "its own softmax"
    return job


def transpose(peer: Peer, len_: int, repeat: int) -> Job:
    x, is_cupy = noise(peer, math.isqrt(len_), math.isqrt(len_)), isinstance(peer, CuPy)
    work = peer.compile((lambda x: x.T.copy()) if is_cupy else lambda x: x.T.contiguous())

    def check() -> bool:
        return np.array_equal(peer.download(work(x)[-1]), peer.download(x[:, -1]))

    return repeated(peer, lambda: work(x), check, repeat)


def denoise_step(xp: Any, f: Array, u: Array, px: Array, py: Array) -> tuple[Array, Array, Array]:
    # The last column of `px` and the last row of `py` stay zero, so a roll is a shift.
    divergence = px - xp.roll(px, 1, 1) + py - xp.roll(py, 1, 0)
    change = (f + divergence - u) * (TAU / (1 + TAU))
    ahead = u + 2 * change
    x = px + SIGMA * (xp.concatenate((ahead[:, 1:], ahead[:, -1:]), 1) - ahead)
    y = py + SIGMA * (xp.concatenate((ahead[1:], ahead[-1:]), 0) - ahead)
    shrink = (xp.sqrt(x * x + y * y) / WEIGHT).clip(1.0, None)
    return u + change, x / shrink, y / shrink


def denoise(peer: Peer, len_: int, repeat: int) -> Job:
    xp, f = peer.xp, noise(peer, math.isqrt(len_), math.isqrt(len_))
    step = peer.compile(lambda f, u, px, py: denoise_step(xp, f, u, px, py))
    state: list[Array] = []

    def reset() -> None:
        state[:] = f + 0, f * 0, f * 0

    def work() -> None:
        state[:] = step(f, *state)

    def check() -> bool:
        top = peer.download(f[: repeat + 4])
        expected = top, top * 0, top * 0
        for _ in range(repeat):
            expected = denoise_step(np, top, *expected)
        return bool(np.allclose(peer.download(state[0][:4]), expected[0][:4], rtol=0, atol=1e-4))

    reset()
    return Job(work, check, repeat, reset)


def job(peer: Peer, row: str, len_: int, repeat: int) -> Job | None:
    if row in ("array-step", "array-replay", "array-large"):
        return steps(peer, row, len_, repeat)
    if row.startswith(("array-sum-", "array-argmin-")):
        return reduction(peer, row, len_, repeat)
    others = {"array-softmax": softmax, "array-transpose": transpose, "array-denoise": denoise}
    return others[row](peer, len_, repeat) if row in others else None


MORE_ROWS.append(job)
