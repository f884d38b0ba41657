"""Runs one peer on one workload on the GPU: gpu_peers.py WORKLOAD PEER DATA.h5 REPEAT OUT.npz

Each peer is tried in several ways, and the fastest counts. Its time is that of the epochs alone,
with the rows on the GPU and everything compiled and warm. Products of float32 do not use TF32.
"""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from peers import Fit, widths
from workloads import WORKLOADS, Data, Workload, fashion, load


def whole_batches(rng: np.random.Generator, scale: float) -> Data:
    x, y = fashion(rng, scale)
    return x[: len(y) // 8192 * 8192], y[: len(y) // 8192 * 8192]


GPU_WORKLOADS = {name: WORKLOADS[name] for name in ("mlp-images", "mlp-surrogate")} | {
    "mlp-large": Workload("mlp", whole_batches, hidden=[4096] * 3, batch=8192, epochs=10),
    "mlp-large-bf16": Workload("mlp", whole_batches, hidden=[4096] * 3, batch=8192, epochs=100, bf16=True),
}

# A way's name, and a function that trains afresh.
Ways = Iterator[tuple[str, Callable[[], Fit]]]


def steps_at_once(work: Workload, data: Data) -> int:
    """Up to 20 steps, of which an epoch has a whole number."""
    return max(count for count in range(1, 21) if len(data[1]) // work.batch % count == 0)


def pytorch(work: Workload, data: Data) -> Ways:
    """A compiled model with a fused or a compiled Adam, several steps to a CUDA graph."""
    import torch
    from torch import nn

    x, y = (torch.from_numpy(a).cuda() for a in data)
    loss, y = (nn.MSELoss(), y[:, None]) if y.is_floating_point() else (nn.CrossEntropyLoss(), y.long())
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths(work, data)):
        layers += [nn.Linear(inputs, outputs), nn.Tanh() if work.activation == "tanh" else nn.ReLU()]
    net = nn.Sequential(*layers[:-1]).cuda()
    start = [p.detach().clone() for p in net.parameters()]
    order = torch.zeros(steps_at_once(work, data), work.batch, dtype=torch.long, device="cuda")

    @torch.compile
    def batch_loss(rows):
        with torch.autocast("cuda", torch.bfloat16, enabled=work.bf16):
            return loss(net(x[rows]), y[rows])

    def way(fused: bool) -> Callable[[], Fit]:
        adam = torch.optim.Adam(net.parameters(), 1e-3, capturable=True, fused=fused or None)
        update = adam.step if fused else torch.compile(adam.step)

        def steps():
            for rows in order:
                adam.zero_grad()
                batch_loss(rows).backward()
                update()

        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            steps()
        with torch.cuda.graph(graph, stream=stream):
            steps()

        def train() -> Fit:
            for parameter, first in zip(net.parameters(), start, strict=True):
                parameter.detach().copy_(first)
                for average in adam.state[parameter].values():
                    average.zero_()
            torch.cuda.synchronize()
            began = time.perf_counter()
            for _ in range(work.epochs):
                shuffled = torch.randperm(len(y), device="cuda")[: len(y) // work.batch * work.batch]
                for rows in shuffled.view(-1, *order.shape):
                    order.copy_(rows)
                    graph.replay()
            torch.cuda.synchronize()
            return time.perf_counter() - began, [p.detach().cpu().numpy() for p in net.parameters()]

        return train

    yield "fused Adam", way(True)
    yield "compiled Adam", way(False)


def jax_mlp(work: Workload, data: Data) -> Ways:
    """An epoch as one scan over rows that were shuffled on the GPU."""
    import jax
    import jax.numpy as jnp
    import optax

    x, y = map(jnp.asarray, data)
    rng, adam = np.random.default_rng(0), optax.adam(1e-3)
    narrow, precision = ("bfloat16", None) if work.bf16 else ("float32", "highest")
    activation = jnp.tanh if work.activation == "tanh" else jax.nn.relu
    start = [
        (rng.uniform(-1, 1, (i, o)).astype("f4") / i**0.5, np.zeros(o, "f4")) for i, o in pairwise(widths(work, data))
    ]
    keys = list(jax.random.split(jax.random.key(0), work.epochs))

    def loss(params, out, target):
        for layer, (weight, bias) in enumerate(params):
            left = activation(out) if layer else out
            out = jnp.matmul(left, weight.astype(narrow), precision=precision) + bias.astype(narrow)
        if out.shape[1] == 1:
            return ((out[:, 0].astype("f4") - target) ** 2).mean()
        return optax.softmax_cross_entropy_with_integer_labels(out.astype("f4"), target).mean()

    def step(state, batch):
        update, moments = adam.update(jax.grad(loss)(state[0], *batch), state[1])
        return (optax.apply_updates(state[0], update), moments), None

    def fresh():
        params = jax.tree.map(jnp.array, start)
        return jax.block_until_ready((params, adam.init(params)))

    def way(unroll: int, options: dict) -> Callable[[], Fit]:
        def epoch(state, x, y, key):
            order = jax.random.permutation(key, len(y))[: len(y) // work.batch * work.batch].reshape(-1, work.batch)
            return jax.lax.scan(step, state, (x[order].astype(narrow), y[order]), unroll=unroll)[0]

        compiled = jax.jit(epoch, donate_argnums=0).lower(fresh(), x, y, keys[0]).compile(options)
        jax.block_until_ready(compiled(fresh(), x, y, keys[0]))

        def train() -> Fit:
            state = fresh()
            began = time.perf_counter()
            for key in keys:
                state = compiled(state, x, y, key)
            jax.block_until_ready(state)
            return time.perf_counter() - began, [np.asarray(p).T for layer in state[0] for p in layer]

        return train

    yield "scan", way(1, {})
    yield "unrolled scan", way(steps_at_once(work, data), {})
    yield "unrolled scan on cuBLAS alone", way(steps_at_once(work, data), {"xla_gpu_enable_triton_gemm": False})
    in_graph = {
        "xla_gpu_enable_command_buffer": "FUSION,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL,WHILE",
        "xla_gpu_graph_min_graph_size": 1,
    }
    yield "unrolled scan in one graph", way(steps_at_once(work, data), in_graph)


PEERS = {"pytorch": pytorch, "jax": jax_mlp}

if __name__ == "__main__":
    name, peer, path, repeat, out = sys.argv[1:]
    best = None
    for description, train in PEERS[peer](GPU_WORKLOADS[name], load(Path(path))):
        fits = [train() for _ in range(int(repeat))]
        seconds = statistics.median(fit[0] for fit in fits)
        print(f"  {peer}, {description}: {seconds:.4f} s", flush=True)
        if not best or seconds < best:
            best = seconds
            np.savez(out, seconds, *fits[-1][1])
