"""The peers' side of the rows for Fourier transforms, a filter and a step of deconvolution."""

import importlib
import math

import numpy as np
from array_peers import noise, repeated
from cuda_peers import MORE_ROWS, Array, CuPy, Job, Peer, TorchCompile

RADIUS = 8


def gaussian() -> Array:
    bell = np.exp(-(np.arange(-RADIUS, RADIUS + 1) ** 2) / 8)
    return (bell / bell.sum()).astype(np.float32)


def fourier(peer: Peer, row: str, len_: int, repeat: int) -> Job:
    shape: tuple[int, ...] = (math.isqrt(len_),) * 2
    name = "rfftn" if row == "transform-real" else "fftn"
    if row == "transform-cube":
        shape = (round(len_ ** (1 / 3)),) * 3
    elif row.startswith("transform-row"):
        length = int(row.removeprefix("transform-row"))
        name, shape = "fft", (len_ // length, length)
    x = noise(peer, *shape) - 0.5
    if name != "rfftn":
        x = x + 1j * (noise(peer, *shape) - 0.5)
    work = getattr(peer.xp.fft, name)

    def check() -> bool:
        rows = slice(-1 if name == "fft" else 0, None)
        expected = getattr(np.fft, name)(peer.download(x[rows]))
        error = np.linalg.norm(peer.download(work(x)[rows]) - expected)
        return bool(error < 1e-5 * np.linalg.norm(expected))

    return repeated(peer, lambda: work(x), check, repeat)


def blur(peer: Peer, side: int, repeat: int) -> Job:
    ndimage, x = importlib.import_module("cupyx.scipy.ndimage"), noise(peer, side, side)

    def check() -> bool:
        corner = peer.download(x[: 2 * RADIUS + 1, : 2 * RADIUS + 1])
        found = ndimage.gaussian_filter(x, 2)[RADIUS, RADIUS].item()
        return bool(np.isclose(found, gaussian() @ corner @ gaussian(), rtol=1e-4))

    return repeated(peer, lambda: ndimage.gaussian_filter(x, 2), check, repeat)


def deconvolve(peer: Peer, side: int, repeat: int) -> Job:
    fft, seen = peer.xp.fft, noise(peer, side, side)
    line = np.roll(np.pad(gaussian(), (0, side - 2 * RADIUS - 1)), -RADIUS)
    otf, estimate = fft.rfft2(peer.upload(np.outer(line, line))), seen * 0 + 1

    def reset() -> None:
        estimate[...] = 1

    def work() -> None:
        ratio = seen / fft.irfft2(fft.rfft2(estimate) * otf)
        estimate[...] *= fft.irfft2(fft.rfft2(ratio) * otf.conj())

    return Job(work, lambda: abs((estimate - seen).mean().item()) < 1e-4, repeat, reset)


def job(peer: Peer, row: str, len_: int, repeat: int) -> Job | None:
    # torch.compile generates no code for complex numbers.
    if not row.startswith("transform-") or isinstance(peer, TorchCompile):
        return None
    if row == "transform-gaussian":
        return blur(peer, math.isqrt(len_), repeat) if isinstance(peer, CuPy) else None
    if row == "transform-deconvolve":
        return deconvolve(peer, math.isqrt(len_), repeat)
    return fourier(peer, row, len_, repeat)


MORE_ROWS.append(job)
