"""A learner's compiled programs, over all seeds and devices."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import Tree, Weights, size_in_bytes
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.envs.randomness import key_of
from arcade_jax.errors import InputError
from arcade_jax.hardware import devices
from arcade_jax.learners.algorithm import Algorithm
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import Mean
from arcade_jax.storage.standing import Sums

_SHARED = PartitionSpec()
_LONGEST_CHUNK = 1024  # a call pays a little for each update that it skips


class Program:
    """Runs a learner's updates on states whose leaves have a leading seed axis.

    Attributes:
        chunk: The most updates in one call.
        inputs: The learner's, on every device.
        layout: The shape and the sharding of each leaf of the states.
        compiled: The scan over a chunk of updates, once `start` is done.
    """

    compiled: jax.stages.Compiled

    def __init__(
        self, learner: Algorithm, inputs: Any, seeds: Sequence[int], mesh: Mesh, steps: int
    ) -> None:
        """`steps` is the most that one call will be asked for."""
        self.chunk = min(max(steps // learner.steps_per_update, 1), _LONGEST_CHUNK)
        self.learner, self.mesh = learner, mesh
        self.inputs = self._share(inputs)
        self._seeds = np.array(seeds, np.int32)
        self._init = jax.jit(_over_seeds(self._first_state, width=1))
        self._weights = jax.jit(lambda states, inputs, i: learner.weights(at(states, i), inputs))
        self._specs, self.layout = self._find_layout()
        self._names: list[str] = []
        devices.require_memory({"seeds": size_in_bytes(self.layout)})

    def start(self, states: Tree = None, weights: Weights = None) -> Future:
        """Compiles the update in the background, and gives the states to go on from.

        Without `states` it builds the first ones, whose weights are random or those given.
        """
        spread = self._spread(self._init, _SHARED, self._specs)
        init = jax.jit(spread, compiler_options=devices.hasty_options())
        weights = None if states else self._share(weights)

        def prepare() -> Tree:
            with ThreadPoolExecutor(1) as pool:
                first = pool.submit(lambda: states or init(self._seeds, self.inputs, weights))
                self.compiled = self._compile()
            devices.return_freed_memory()  # compiling frees gigabytes
            return first.result()

        return ThreadPoolExecutor(1).submit(prepare)

    def weights(self, states: Tree, index: int) -> Weights:
        """What one seed has learned, on the host."""
        here = jax.tree.map(lambda leaf: leaf.addressable_data(0), (states, self.inputs))
        return jax.device_get(self._weights(*here, index))

    @property
    def weight_shapes(self) -> Tree:
        """Of what `weights` gives."""
        shapes = jax.eval_shape(self._weights, self.layout, self.inputs, 0)
        return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), shapes)

    def advance(
        self, states: Tree, sums: Sequence[Sums], counts: Sequence[int]
    ) -> tuple[Tree, list[Sums]]:
        """Runs up to `chunk` updates of each seed, and adds their metrics to its sums.

        The states are donated. How a run is cut into calls changes no bit of its result.
        """
        table = np.array([[each.get(name, (0, 0)) for name in self._names] for each in sums], "f4")
        states, table = self.compiled(states, table, np.array(counts, np.int32), self.inputs)
        return states, [dict(zip(self._names, rows, strict=True)) for rows in table.tolist()]

    @standard_promotion()
    def _first_state(self, seed: Array, inputs: Any, weights: Weights) -> Tree:
        state = self.learner.init(key_of(seed), inputs)
        return state if weights is None else self.learner.with_weights(state, weights)

    def _compile(self) -> jax.stages.Compiled:
        """Seeds run side by side on an accelerator, in the largest equal groups that fit."""
        seeds, memory = len(self._seeds), devices.memory_of_each(len(self.mesh.local_devices))
        widths = range(seeds, 0, -1) if devices.has_accelerator() else [1]
        for width in (width for width in widths if seeds % width == 0):
            compiled = self._lower(width).compile()
            if (needed := _bytes_needed(compiled)) <= memory:
                return compiled
        raise InputError(
            f"an update needs {needed / 1e9:.1f} GB on each device, which has {memory / 1e9:.1f} "
            "GB; raise minibatches, or lower num_envs, batch_size or window_count"
        )

    def _lower(self, width: int) -> jax.stages.Lowered:
        """The scan over a chunk of updates, for `width` seeds at a time."""

        @jax.jit  # so that `eval_shape` and `cond` share one trace
        @standard_promotion()
        def update(state: Tree, inputs: Any) -> tuple[Tree, Array]:
            state, metrics = self.learner.update(state, inputs)
            self._names = sorted(metrics)
            means = (
                each if isinstance(each, Mean) else Mean.of(each)
                for _, each in sorted(metrics.items())
            )
            sums = jnp.array([[mean.total, mean.weight] for mean in means])
            return state, shards.total(sums)

        def advance(seed: tuple[Tree, Array, Array], most: Array, inputs: Any) -> Tree:
            # Under `vmap`, a count for each seed would turn `cond` into a copy of the state.
            count = most if width > 1 else seed[2]

            def run(state: Tree, sums: Array) -> tuple[Tree, Array]:
                state, more = update(state, inputs)
                return state, sums + more

            def step(loop: tuple[Tree, Array], index: Array) -> tuple[Tree, None]:
                return jax.lax.cond(index < count, run, lambda *same: same, *loop), None

            return jax.lax.scan(step, seed[:2], jnp.arange(self.chunk, dtype=jnp.int32))[0]

        def advance_all(states: Tree, sums: Array, counts: Array, inputs: Any) -> Tree:
            return _over_seeds(advance, width)((states, sums, counts), counts.max(), inputs)

        once = self._spread(
            lambda states, inputs: update(at(states, 0), inputs)[1], (self._specs, _SHARED), _SHARED
        )
        sums = jax.eval_shape(once, self.layout, self.inputs)
        specs, spare_cores = (
            (self._specs, _SHARED),
            devices.cores() >= 2 * len(self.mesh.local_devices),
        )
        return jax.jit(
            self._spread(advance_all, (*specs, _SHARED, _SHARED), specs),
            donate_argnums=0,
            compiler_options=devices.compiler_options(threads=spare_cores),
        ).lower(
            self.layout, np.zeros((len(self._seeds), *sums.shape), "f4"), self._seeds, self.inputs
        )

    def _find_layout(self) -> tuple[Tree, Tree]:
        """A leaf is sharded along the axis that `init` makes shorter when there are shards."""
        whole = jax.eval_shape(self._init, self._seeds, self.inputs, None)
        spread = self._spread(self._init, _SHARED, _SHARED)
        part = jax.eval_shape(spread, self._seeds, self.inputs, None)

        def spec(whole: Array, part: Array) -> PartitionSpec:
            sizes = zip(whole.shape, part.shape, strict=True)
            return PartitionSpec(*(None if a == b else shards.AXIS for a, b in sizes))

        def placed(leaf: Array, spec: PartitionSpec) -> jax.ShapeDtypeStruct:
            sharding = NamedSharding(self.mesh, spec)
            return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding)

        specs = jax.tree.map(spec, whole, part)
        return specs, jax.tree.map(placed, whole, specs)

    def _spread(self, function: Callable, in_specs: Tree, out_specs: Tree) -> Callable:
        # Unchecked, or every loop in a user's game would have to declare what varies by device.
        return jax.shard_map(
            function, mesh=self.mesh, in_specs=in_specs, out_specs=out_specs, check_vma=False
        )

    def _share(self, tree: Tree) -> Tree:
        everywhere = NamedSharding(self.mesh, _SHARED)
        return jax.tree.map(
            lambda leaf: jax.make_array_from_process_local_data(everywhere, np.asarray(leaf)), tree
        )


def _over_seeds(function: Callable, width: int) -> Callable:
    """Maps over the first argument, `width` side by side."""

    def mapped(seeds: Tree, *shared: Tree) -> Tree:
        def one(seed: Tree) -> Tree:
            return function(seed, *shared)

        if len(jax.tree.leaves(seeds)[0]) > width:
            return jax.lax.map(one, seeds, batch_size=width if width > 1 else None)
        # With no loop, which would copy the state, replay and all.
        return jax.vmap(one)(seeds) if width > 1 else at(one(at(seeds, 0)), None)

    return mapped


def _bytes_needed(compiled: jax.stages.Compiled) -> int:
    """On each device. The outputs take the place of donated arguments."""
    usage = compiled.memory_analysis()
    return usage.argument_size_in_bytes + usage.temp_size_in_bytes if usage else 0
