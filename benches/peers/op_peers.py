"""The peers' side of the rows that search, select, count, draw and sort.

Where a library has several calls for a job, this is the one that was fastest on an H200.
"""

from collections.abc import Callable

import numpy as np
from cuda_peers import BLOCK, MORE_ROWS, Array, CuPy, Job, Peer, TorchCompile, random


def tiled(peer: Peer, len_: int) -> tuple[Array, Array, int]:
    """An array on the device, the block on the host that it repeats, and how often it does."""
    block = random(BLOCK, 4)
    return peer.xp.tile(peer.upload(block), (len_ // BLOCK,)), block, len_ // BLOCK


def argmax(peer: Peer, len_: int, repeat: int) -> Job:
    x, _, _ = tiled(peer, len_)
    x[len_ // 3] = 2
    return Job(x.argmax, lambda: int(x.argmax()) == len_ // 3, repeat)


def norm(peer: Peer, len_: int, repeat: int) -> Job:
    x, block, tiles = tiled(peer, len_)
    expected = np.linalg.norm(block.astype(np.float64)) * tiles**0.5
    if isinstance(peer, CuPy):
        work, note = peer.cublas.nrm2, "cuBLAS nrm2"
    else:
        work, note = peer.xp.linalg.vector_norm, "its squares can overflow"
    return Job(
        lambda: work(x), lambda: np.isclose(float(work(x)), expected, rtol=1e-4), repeat, note=note
    )


def select(peer: Peer, len_: int, repeat: int) -> Job:
    x, block, tiles = tiled(peer, len_)
    flags, kept = x >= 0.5, block[block >= 0.5]

    def check() -> bool:
        found = x[flags]
        last = peer.download(found[-kept.size :])
        return len(found) == tiles * kept.size and np.array_equal(last, kept)

    return Job(lambda: x[flags], check, repeat, note="a byte for each flag")


def histogram(peer: Peer, len_: int, repeat: int) -> Job:
    x, block, tiles = tiled(peer, len_)
    expected = np.bincount((block * 256).astype(np.int64), minlength=256) * tiles

    def work() -> Array:
        if isinstance(peer, CuPy):
            return peer.xp.histogram(x, 256, (0.0, 1.0))[0]
        return x.histc(256, 0, 1)

    return Job(work, lambda: np.array_equal(peer.download(work()), expected), repeat)


def normal(peer: Peer, len_: int, repeat: int) -> Job:
    out = peer.xp.empty(len_, dtype=peer.xp.float32, **on_device(peer))

    def check() -> bool:
        last = peer.download(out[-BLOCK:]).astype(np.float64)
        return np.allclose([(last**n).mean() for n in (1, 2, 4)], [0, 1, 3], rtol=0, atol=0.06)

    if not isinstance(peer, CuPy):
        return Job(out.normal_, check, repeat, note="Philox")
    generator = peer.xp.random.default_rng(7)
    return Job(
        lambda: generator.standard_normal(dtype=np.float32, out=out), check, repeat, note="XORWOW"
    )


def on_device(peer: Peer) -> dict[str, str]:
    return {} if isinstance(peer, CuPy) else {"device": "cuda"}


def random_keys(peer: Peer, len_: int) -> Array:
    """PyTorch sorts no `u32`, so its keys are `i32`."""
    keys = np.random.default_rng(6).bit_generator.random_raw(len_ // 2)
    return peer.upload(keys.view(np.uint32 if isinstance(peer, CuPy) else np.int32))


def is_sorted_form(peer: Peer, found: Array, keys: Array) -> bool:
    # On the host, because CuPy takes seconds to compile these reductions.
    found, keys = peer.download(found), peer.download(keys)
    return bool((found[:-1] <= found[1:]).all() and found.sum() == keys.sum())


def sort(peer: Peer, len_: int, repeat: int) -> Job:
    keys = random_keys(peer, len_)
    if not isinstance(peer, CuPy):
        note = "i32, and it always gives indices too"
        return Job(keys.sort, lambda: is_sorted_form(peer, keys.sort()[0], keys), repeat, note=note)
    copy = keys.copy()
    return Job(
        copy.sort,
        lambda: is_sorted_form(peer, copy, keys),
        repeat,
        reset=lambda: peer.xp.copyto(copy, keys),
    )


def sort_pairs(peer: Peer, len_: int, repeat: int) -> Job:
    """Neither library sorts pairs, so each sorts indices and gathers the values."""
    keys = random_keys(peer, len_)
    values = peer.xp.arange(len_, dtype=peer.xp.int32, **on_device(peer))

    def work() -> tuple[Array, Array]:
        if isinstance(peer, CuPy):
            order = keys.argsort()
            return keys.take(order), values.take(order)
        found, order = keys.sort(stable=True)
        return found, values[order]

    def check() -> bool:
        found, origins = work()
        last, origins = peer.download(found[-BLOCK:]), peer.download(origins[-BLOCK:])
        stable = (last[:-1] < last[1:]) | (origins[:-1] < origins[1:])
        followed = peer.download(keys)[origins] == last
        return is_sorted_form(peer, found, keys) and bool(stable.all() and followed.all())

    return Job(work, check, repeat, note="a sort of indices, then a gather")


ROWS: dict[str, Callable[[Peer, int, int], Job]] = {
    "ops-argmax": argmax,
    "ops-norm": norm,
    "ops-select": select,
    "ops-histogram": histogram,
    "ops-normal": normal,
    "ops-sort": sort,
    "ops-pairs": sort_pairs,
}


def job(peer: Peer, row: str, len_: int, repeat: int) -> Job | None:
    if row not in ROWS or isinstance(peer, TorchCompile):
        return None
    return ROWS[row](peer, len_, repeat)


MORE_ROWS.append(job)
