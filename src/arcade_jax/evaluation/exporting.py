"""A policy as a serialized `jax.export` function, which plays without this package."""

import itertools
import os
from pathlib import Path

import jax
import jax.export
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from arcade_jax import paths
from arcade_jax.envs.env import Tree
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.envs.plain import plain
from arcade_jax.evaluation.scoring import prepare
from arcade_jax.rl.policy import Policy
from arcade_jax.storage.policies import name_of

_PLATFORMS = ("cpu", "cuda", "tpu")


def export(
    policy: Policy | str | Path,
    out: str | Path | None = None,
    *,
    greedy: bool | None = None,
    final: bool = False,
) -> Path:
    """Writes a function that plays a batch of any size `B`, and returns the file's path.

    The function is `(keys, carry, obs, first) -> (carry, action, logits, value)`:

    - `keys`: uint32 `[B, 2]`, new on every step.
    - `carry`: float32 `[B, C]`, zeros at the start. `C` is 0 for a policy with no memory.
    - `obs`: the env's observation, an array or a flat dict of arrays, each `[B, ...]`.
    - `first`: bool `[B]`, true where an episode starts.
    - `action_mask`: bool `[B, A]`, a fifth argument if the game has one.
    - `action`: int32 `[B]`.
    - `logits`, `value`: float32 `[B, A]` and `[B]`. A Q network's logits are its action values.

    Args:
        policy: A policy, a shipped name or a run folder.
        out: The file, which may replace only another export. By default it is the policy's name
            with `.jaxexport`, in the current folder, and is numbered if another file has that name.
        greedy: Overrides the policy's action mode.
        final: Export a run's last weights rather than its best.
    """
    if out is not None:
        out = paths.require_output(out, "an exported policy", _is_export)
    data = bytes(_exported(prepare(policy, greedy, {}, final=final)).serialize())
    path = out or _unused("policy" if isinstance(policy, Policy) else name_of(policy), data)
    with paths.replacing(path) as draft:
        draft.write_bytes(data)
    return path


def _unused(name: str, data: bytes) -> Path:
    """The first of NAME, NAME-2 and so on that is free, or already holds these very bytes."""
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    for path in (Path(f"{name}{ending}.jaxexport") for ending in endings):
        if not os.path.lexists(path) or (path.is_file() and path.read_bytes() == data):
            break
    return path


def _is_export(file: Path) -> bool:
    try:
        return jax.export.deserialize(bytearray(file.read_bytes())).fun_name == "act"
    except Exception:  # other bytes make the reader fail in any way
        return False


@standard_promotion()
def _exported(policy: Policy) -> jax.export.Exported:
    specs = policy.env.observation_spec
    flat, structure = jax.tree.flatten(specs)
    places = plain(jax.tree.unflatten(structure, range(len(flat))))
    start, unravel = ravel_pytree(policy.initial_carry())

    # The caller's carry is the difference from the initial one, so that zeros can stand for that.
    def act(
        key: Array, carry: Array, obs: Tree, first: Array, *action_mask: Array
    ) -> tuple[Array, Array, Array, Array]:
        key = jax.random.wrap_key_data(key, impl="threefry2x32")
        leaves = dict(zip(jax.tree.leaves(places), jax.tree.leaves(obs), strict=True))
        obs = jax.tree.unflatten(structure, [leaves[place] for place in sorted(leaves)])
        memory = unravel((carry + start).astype(start.dtype))
        memory, logits, value = policy.think(key, memory, obs, first, *action_mask)
        action = policy.choose(key, logits)
        carry = ravel_pytree(policy.remember(memory, action))[0].astype(jnp.float32) - start
        return carry, action, logits, value

    batch = jax.export.symbolic_shape("B")
    return jax.export.export(jax.jit(jax.vmap(act)), platforms=_PLATFORMS)(
        jax.ShapeDtypeStruct((*batch, 2), jnp.uint32),
        jax.ShapeDtypeStruct((*batch, len(start)), jnp.float32),
        jax.tree.map(lambda s: jax.ShapeDtypeStruct((*batch, *s.shape), s.dtype), plain(specs)),
        jax.ShapeDtypeStruct(batch, bool),
        *(
            [jax.ShapeDtypeStruct((*batch, policy.env.num_actions), bool)]
            if policy.env.masked
            else []
        ),
    )
