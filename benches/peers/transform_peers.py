"""The peers' side of the rows for Fourier transforms, a filter and a step of deconvolution."""

import importlib
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from array_peers import RECORDED_STEPS, noise, recorded, repeated
from cuda_peers import MORE_ROWS, Array, CuPy, Job, Peer, TorchCompile

RADIUS = 8

# Both filters in one pass over memory. A block of 128 threads makes 32 rows of 112 results.
BLUR = r"""
__device__ int mirror(int i, int n) { return i < 0 ? -1 - i : i < n ? i : max(2 * n - 1 - i, 0); }

template <int N> __device__ void filter(float* v) {
    constexpr float w[17] = {WEIGHTS};
    #pragma unroll
    for (int i = 0; i < N; i++) {
        float sum = 0;
        #pragma unroll
        for (int k = 0; k < 17; k++) sum += w[k] * v[i + k];
        v[i] = sum;
    }
}

extern "C" __global__ void blur(const float* __restrict__ x, float* __restrict__ y, int n) {
    __shared__ float tile[32][129];
    int t = threadIdx.x, left = blockIdx.x * 112, top = blockIdx.y * 32;
    const float* column = x + mirror(left + t - 8, n);
    float v[48];
    #pragma unroll
    for (int i = 0; i < 48; i++) v[i] = column[mirror(top + i - 8, n) * n];
    filter<32>(v);
    #pragma unroll
    for (int i = 0; i < 32; i++) tile[i][t] = v[i];
    __syncthreads();
    float* run = &tile[t % 32][t / 32 * 28];
    #pragma unroll
    for (int i = 0; i < 44; i++) v[i] = run[i];
    filter<28>(v);
    __syncthreads();
    #pragma unroll
    for (int i = 0; i < 28; i++) run[i] = v[i];
    __syncthreads();
    if (t >= 112 || left + t >= n) return;
    #pragma unroll
    for (int i = 0; i < 32; i++) if (top + i < n) y[(top + i) * n + left + t] = tile[i][t];
}
"""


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


def blur(peer: Peer, side: int, function: Callable[[Array], Array], repeat: int) -> Job:
    x, bell = noise(peer, side, side), gaussian()

    def check() -> bool:
        corner = np.pad(peer.download(x[-RADIUS - 1 :, -RADIUS - 1 :]), (0, RADIUS), "symmetric")
        inner = peer.download(x[: 2 * RADIUS + 1, : 2 * RADIUS + 1])
        found = function(x)
        values = [found[-1, -1].item(), found[RADIUS, RADIUS].item()]
        return bool(np.allclose(values, [bell @ it @ bell for it in (corner, inner)], rtol=1e-4))

    return repeated(peer, lambda: function(x), check, repeat)


def fused_blur(peer: CuPy, side: int, repeat: int) -> Job:
    weights = ",".join(f"{weight}f" for weight in gaussian().tolist())
    kernel = peer.xp.RawKernel(BLUR.replace("WEIGHTS", weights), "blur")

    def by_hand(x: Array) -> Array:
        y = peer.xp.empty_like(x)
        kernel((math.ceil(side / 112), math.ceil(side / 32)), (128,), (x, y, np.int32(side)))
        return y

    return replace(blur(peer, side, by_hand, repeat), note="one hand-written CUDA kernel")


def transfer_function(peer: Peer, side: int) -> Array:
    line = np.roll(np.pad(gaussian(), (0, side - 2 * RADIUS - 1)), -RADIUS)
    return peer.xp.fft.rfft2(peer.upload(np.outer(line, line)))


def deconvolve(peer: Peer, side: int, repeat: int) -> Job:
    fft, seen = peer.xp.fft, noise(peer, side, side)
    otf, estimate = transfer_function(peer, side), seen * 0 + 1

    def reset() -> None:
        estimate[...] = 1

    def work() -> None:
        ratio = seen / fft.irfft2(fft.rfft2(estimate) * otf)
        estimate[...] *= fft.irfft2(fft.rfft2(ratio) * otf.conj())

    return Job(work, lambda: abs((estimate - seen).mean().item()) < 1e-4, repeat, reset)


def recorded_deconvolve(peer: Peer, side: int) -> Job:
    """In place and in a CUDA graph, with the scaling and the conjugate worked out beforehand."""
    xp, seen = peer.xp, noise(peer, side, side)
    otf, estimate = transfer_function(peer, side) / side**2, seen * 0 + 1
    adjoint = otf.conj() + 0

    def reset() -> None:
        estimate[...] = 1

    def convolve(x: Array, factor: Array) -> Array:
        spectrum = xp.fft.rfft2(x)
        spectrum *= factor
        return xp.fft.irfft2(spectrum, norm="forward")

    def work() -> None:
        blurred = convolve(estimate, otf)
        ratio = xp.divide(seen, blurred, out=blurred)
        xp.multiply(estimate, convolve(ratio, adjoint), out=estimate)

    def check() -> bool:
        return bool(abs((estimate - seen).mean().item()) < 1e-4)

    note = f"in place, a CUDA graph of {RECORDED_STEPS}"
    return Job(recorded(peer, work), check, 1, reset, note, repeat=RECORDED_STEPS)


def job(peer: Peer, row: str, len_: int, repeat: int) -> Job | None:
    if row == "transform-fused":
        return fused_blur(peer, math.isqrt(len_), repeat) if isinstance(peer, CuPy) else None
    # torch.compile generates no code for complex numbers.
    if not row.startswith("transform-") or isinstance(peer, TorchCompile):
        return None
    if row == "transform-gaussian":
        if not isinstance(peer, CuPy):
            return None
        ndimage = importlib.import_module("cupyx.scipy.ndimage")
        return blur(peer, math.isqrt(len_), lambda x: ndimage.gaussian_filter(x, 2), repeat)
    if row == "transform-replay":
        return recorded_deconvolve(peer, math.isqrt(len_))
    if row == "transform-deconvolve":
        return deconvolve(peer, math.isqrt(len_), repeat)
    return fourier(peer, row, len_, repeat)


MORE_ROWS.append(job)
