"""CuPy's and PyTorch's side of the benchmark table.

The benchmark starts this program and asks it for one sample at a time, so that these samples
interleave with its own. Each request and each answer is one line of JSON: see `src/cuda.rs`.
"""

import importlib
import json
import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

try:
    import numpy as np
    from numpy.typing import NDArray
except ImportError:
    sys.exit("neither CuPy nor PyTorch can run without NumPy")

Array = Any  # on the device, of either library
GROUP = 256
BLOCK = 1 << 20  # large arrays repeat a random block, so that the CPU can check them quickly

# The twin of `shaders/shared/step_into.comp`. In place, `result` is `p`.
STEP = r"""
extern "C" __global__
void step(float2* result, float2* p, const float* f, const float2* normal, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float2 old = p[i], g = normal[i];
    float sx = 2 * g.x, sy = 2 * g.y, x = old.x + sx, y = old.y + sy;
    float d = fmaxf(1, sqrtf(x * x + y * y) / (2 * sqrtf(f[i] + 1)));
    bool counts = i % 256 == 0;
    float2 next = counts ? make_float2(old.x + 1, old.y + 1) : make_float2(x / d - sx, y / d - sy);
    result[i] = next;
    if (counts && result != p) p[i] = next;
}
"""


@dataclass
class Job:
    """One library, set up for one row."""

    work: Callable[[], object]
    check: Callable[[], object]
    calls: int
    reset: Callable[[], object] = lambda: None
    note: str = ""
    # Gives the sample, where that is not a time.
    figure: Callable[[], float] | None = None
    # The repeats in a sample, where they are fewer than the row asks for.
    repeat: int | None = None


def random(len_: int, seed: int) -> NDArray[np.float32]:
    return np.random.default_rng(seed).random(len_, dtype=np.float32)


class Peer(ABC):
    """The rows that both libraries do, in the calls that they share."""

    def __init__(self, module: str) -> None:
        self.xp: Any = importlib.import_module(module)

    @abstractmethod
    def device_name(self) -> str: ...

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def release(self) -> None:
        """Hands cached memory back to the driver."""

    @abstractmethod
    def upload(self, host: NDArray[Any]) -> Array: ...

    @abstractmethod
    def download(self, array: Array) -> NDArray[Any]: ...

    @abstractmethod
    def axpy(self, x: Array, y: Array) -> Callable[[], object]: ...

    @abstractmethod
    def dot(self, x: Array, y: Array) -> Callable[[], object]: ...

    @abstractmethod
    def scan(self, x: Array, out: Array) -> Callable[[], object]: ...

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The form in which it runs a function of arrays."""
        return function

    def job(self, row: str, len_: int, repeat: int) -> Job | None:
        if row not in ("copy", "ops-axpy", "ops-sum", "ops-dot", "ops-scan", "ops-item"):
            return None
        xp, block = self.xp, random(min(len_, BLOCK), 4)
        tiles, exact = len_ // block.size, block.astype(np.float64)
        x = xp.tile(self.upload(block), (tiles,))
        y = xp.tile(self.upload(block), (tiles,))

        def reduction(work: Callable[[], Any], expected: float) -> Job:
            return Job(work, lambda: np.isclose(float(work()), expected, rtol=1e-4), repeat)

        def ends_in(expected: NDArray[Any]) -> Callable[[], object]:
            return lambda: np.allclose(self.download(y[-block.size :]), expected, rtol=1e-3)

        def refill() -> None:
            y[...] = x

        total = float(exact.sum())
        if row == "copy":
            y[...] = 0
            return Job(refill, ends_in(exact), repeat)
        if row == "ops-axpy":
            return Job(self.axpy(x, y), ends_in(exact * (1 + 2 * repeat)), repeat, refill)
        if row == "ops-scan":
            last = total * (tiles - 1) + exact.cumsum()
            return Job(self.scan(x, y), ends_in(last), repeat)
        if row == "ops-dot":
            return reduction(self.dot(x, y), float(exact @ exact) * tiles)
        return reduction(x.sum if row == "ops-sum" else lambda: x.sum().item(), total * tiles)


class PyTorch(Peer):
    def __init__(self) -> None:
        super().__init__("torch")

    def device_name(self) -> str:
        return str(self.xp.cuda.get_device_name())

    def synchronize(self) -> None:
        self.xp.cuda.synchronize()

    def release(self) -> None:
        self.xp.cuda.empty_cache()

    def upload(self, host: NDArray[Any]) -> Array:
        return self.xp.from_numpy(host).cuda()

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.cpu().numpy())

    def axpy(self, x: Array, y: Array) -> Callable[[], object]:
        return lambda: y.add_(x, alpha=2)

    def dot(self, x: Array, y: Array) -> Callable[[], object]:
        return lambda: x.dot(y)

    def scan(self, x: Array, out: Array) -> Callable[[], object]:
        return lambda: self.xp.cumsum(x, 0, out=out)


class TorchCompile(PyTorch):
    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.xp.compiler.reset()  # Rows share code, and it gives up after a few recompilations.
        compiled: Callable[..., Any] = self.xp.compile(function, dynamic=False, fullgraph=True)
        return compiled

    def job(self, row: str, len_: int, repeat: int) -> Job | None:
        return None


class CuPy(Peer):
    def __init__(self) -> None:
        super().__init__("cupy")
        self.cublas = importlib.import_module("cupy.cublas")
        self.step = self.xp.RawKernel(STEP, "step", options=("--use_fast_math",))

    def device_name(self) -> str:
        return str(self.xp.cuda.runtime.getDeviceProperties(0)["name"].decode())

    def synchronize(self) -> None:
        self.xp.cuda.runtime.deviceSynchronize()

    def release(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()
        self.xp.get_default_pinned_memory_pool().free_all_blocks()

    def upload(self, host: NDArray[Any]) -> Array:
        return self.xp.asarray(host)

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.get())

    def axpy(self, x: Array, y: Array) -> Callable[[], object]:
        return lambda: self.cublas.axpy(2.0, x, y)

    def dot(self, x: Array, y: Array) -> Callable[[], object]:
        return lambda: self.cublas.dot(x, y)

    def scan(self, x: Array, out: Array) -> Callable[[], object]:
        return lambda: self.xp.cumsum(x, out=out)

    def job(self, row: str, len_: int, repeat: int) -> Job | None:
        if row.startswith(("chain", "replay", "trip")) and not row.endswith("-host"):
            return self.steps(row, len_, repeat)
        if row in ("write", "read", "pinned-write", "pinned-read"):
            return self.transfer(row, len_)
        if row == "overlap-host":
            return self.overlap(len_, repeat)
        if row == "alloc-buffer":
            empty, pool = self.xp.empty, self.xp.get_default_memory_pool()
            used = pool.used_bytes()
            return Job(lambda: empty(len_, np.float32), lambda: pool.used_bytes() <= used, repeat)
        return super().job(row, len_, repeat)

    def overlap(self, len_: int, turns: int) -> Job:
        """The twin of `src/streams/overlap.rs`, with each turn in flight on a stream of its own."""
        cp, data = self.xp, np.tile(random(BLOCK, 4), len_ // BLOCK)
        passes = int(os.environ["OVERLAP_PASSES"])
        source, *outputs = (
            np.frombuffer(cp.cuda.alloc_pinned_memory(data.nbytes), np.float32, len_)
            for _ in range(4)
        )
        source[:], x = data, self.upload(data)
        slots = [(cp.cuda.Stream(non_blocking=True), cp.empty_like(x), out) for out in outputs]

        def work() -> None:
            for turn in range(turns):
                stream, y, out = slots[turn % len(slots)]
                with stream:
                    y.set(source, stream)
                    for _ in range(passes):
                        self.cublas.axpy(2.0, x, y)
                    y.get(stream, out=out, blocking=False)

        def reset() -> None:
            for out in outputs:
                out.fill(0)

        return Job(
            work,
            lambda: all(np.allclose(out, data * (1 + 2 * passes), rtol=1e-4) for out in outputs),
            calls=1,
            reset=reset,
            note="three streams",
        )

    def transfer(self, row: str, len_: int) -> Job:
        data = random(len_, 5)
        if row.startswith("pinned"):
            host = np.frombuffer(self.xp.cuda.alloc_pinned_memory(data.nbytes), np.float32, len_)
        else:
            host = np.empty_like(data)
        if row.endswith("write"):
            host[:], device = data, self.xp.zeros(len_, np.float32)
            return Job(lambda: device.set(host), lambda: np.array_equal(device.get(), data), 1)
        host[:], device = 0, self.upload(data)
        return Job(lambda: device.get(out=host), lambda: np.array_equal(host, data), 1)

    def steps(self, row: str, pixels: int, repeat: int) -> Job:
        start, normal = (random(2 * pixels, seed).reshape(-1, 2) for seed in (1, 3))
        start[::GROUP], f = 0, random(pixels, 2)
        v = start + 2 * normal
        shrink = np.maximum(1, np.linalg.norm(v, axis=1) / (2 * np.sqrt(f + 1)))
        expected = v / shrink[:, None] - 2 * normal

        cp, kernel, p = self.xp, self.step, self.upload(start)
        grid, group, shape = (-(-pixels // GROUP),), (GROUP,), p.shape
        inputs = (p, self.upload(f), self.upload(normal), np.int32(pixels))
        in_place, first = (p, *inputs), p[0, 0]

        def step() -> None:
            kernel(grid, group, in_place)

        def step_into_new() -> None:
            kernel(grid, group, (cp.empty(shape, np.float32), *inputs))

        def step_and_wait() -> None:
            kernel(grid, group, in_place)
            cp.cuda.runtime.deviceSynchronize()

        def step_and_item() -> None:
            kernel(grid, group, in_place)
            first.item()

        def check() -> bool:
            # One more step shows the values, wherever the timed ones left theirs.
            step()
            expected[::GROUP] = repeat + 1
            return bool(np.allclose(p.get(), expected, rtol=0, atol=1e-3))

        job = Job(step_into_new, check, repeat, reset=lambda: p.set(start))
        if row.startswith("replay"):
            nodes = 1 if row == "replay-one" else repeat
            step()  # Compiling is not allowed in a capture.
            self.synchronize()
            with cp.cuda.Stream(non_blocking=True) as stream:
                stream.begin_capture()
                for _ in range(nodes):
                    step()
                graph = stream.end_capture()
            job.work, job.calls = lambda: graph.launch(stream), repeat // nodes
            job.note = f"a CUDA graph of {nodes}"
        elif row == "chain-reserved":
            job.figure = cp.get_default_memory_pool().total_bytes
        else:
            others = {"chain": step, "trip-wait": step_and_wait, "trip-item": step_and_item}
            job.work = others.get(row, step_into_new)
        return job


# The rows that other modules add.
MORE_ROWS: list[Callable[[Peer, str, int, int], Job | None]] = []


@dataclass
class Server:
    peers: dict[str, Peer] = field(default_factory=dict)
    jobs: dict[str, tuple[Job, int]] = field(default_factory=dict)

    def open(self, name: str, device: str) -> str:
        peer = CuPy() if name == "CuPy" else PyTorch() if name == "PyTorch" else TorchCompile()
        if peer.device_name() != device:
            raise RuntimeError(f"it runs on {peer.device_name()}; set CUDA_VISIBLE_DEVICES")
        self.peers[name] = peer
        return str(peer.xp.__version__)

    def set_up(self, name: str, row: str, len_: int, repeat: int) -> str | None:
        self.jobs.pop(name, None)
        peer = self.peers[name]
        peer.release()
        job = peer.job(row, len_, repeat)
        for rows in MORE_ROWS:
            job = job or rows(peer, row, len_, repeat)
        if job is None:
            return None
        self.jobs[name] = job, job.repeat or repeat
        return job.note

    def sample(self, name: str, check: bool) -> float:
        peer, (job, repeat) = self.peers[name], self.jobs[name]
        work = job.work
        work()  # Wakes this process's context on the device, off the clock.
        peer.synchronize()
        job.reset()
        peer.synchronize()
        start = time.perf_counter()
        for _ in range(job.calls):
            work()
        peer.synchronize()
        sample = job.figure() if job.figure else (time.perf_counter() - start) / repeat
        if check and not job.check():
            raise RuntimeError("the result is wrong")
        return sample

    def answer(self, request: dict[str, Any]) -> object:
        if request["do"] == "open":
            return self.open(request["peer"], request["device"])
        if request["do"] == "set up":
            return self.set_up(request["peer"], request["row"], request["len"], request["repeat"])
        return self.sample(request["peer"], request["check"])


def main() -> None:
    # Whatever a library prints must not pass for an answer.
    server, answers, sys.stdout = Server(), sys.stdout, sys.stderr
    for line in sys.stdin:
        try:
            answer = {"value": server.answer(json.loads(line))}
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=answers, flush=True)
