"""Episodes to be looked at, a step at a time: a policy's or a person's, real or dreamt."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator

import jax
import numpy as np
from jax import Array

from arcade_jax.envs import levels
from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import Game, GameEnv
from arcade_jax.errors import InputError
from arcade_jax.rl.policy import Policy
from arcade_jax.viewer import single_steps
from arcade_jax.viewer.moment import Decision, Moment

type Episode = Callable[[Array, int], Iterator[Moment]]
"""Plays an episode, given a key and the number of a level."""

_DREAM_STEPS = 15
_BAR_WIDTH = 6


@dataclasses.dataclass
class Series:
    """One episode after another. Levels come in turn, each until it is cleared."""

    episode: Episode
    key: Array
    levels: int
    attempts: int = 0
    cleared: int = 0

    def upcoming(self) -> Iterator[Moment]:
        """The next episode, without counting it as played."""
        key = jax.random.fold_in(self.key, self.attempts)
        return self.episode(key, self.cleared % max(self.levels, 1))

    def advance(self) -> Iterator[Moment]:
        """The next episode."""
        moments = self.upcoming()
        self.attempts += 1
        for moment in moments:
            self.cleared += moment.last and moment.success
            yield moment

    def once_through(self) -> Iterator[Moment]:
        """One episode, or as many as it takes to clear every level."""
        yield from self.advance()
        while self.cleared < self.levels:
            yield from self.advance()


def by_policy(
    policy: Policy, *, dream: bool = False, renew: Callable[[Policy], Policy] = lambda same: same
) -> Episode:
    """A policy at play. With `dream`, its model's dream of the same actions is on the right.

    Before each step, `renew` may give it newer weights.
    """
    _require_picture(policy.env.game)
    policy = jax.device_put(_dreamer(policy) if dream else policy)

    def episode(key: Array, level: int) -> Iterator[Moment]:
        nonlocal policy
        match, carry = _Match(key, policy.env, policy.params, level), policy.initial_carry()
        beside = _Beside(policy) if dream else None
        while True:
            policy = renew(policy)
            carry, *decided = single_steps.decide(key, policy, carry, match.games)
            action, preferences, value = jax.device_get(decided)
            decision = Decision(int(action), preferences, float(value))
            moment = dataclasses.replace(match.moment(), decision=decision)
            yield beside.join(key, moment, carry.latent, match.scene) if beside else moment
            if moment.last:
                return
            match.step(decision.action)

    return episode


def by_person(env: GameEnv, params: Tree, choose: Callable[[], int]) -> Episode:
    """The game, with each action from `choose`."""
    _require_picture(env.game)
    params = jax.device_put(params)

    def episode(key: Array, level: int) -> Iterator[Moment]:
        match = _Match(key, env, params, level)
        yield (moment := match.moment())
        while not moment.last:
            match.step(choose())
            yield (moment := match.moment())

    return episode


def by_person_in_dream(policy: Policy, choose: Callable[[], int]) -> Episode:
    """A policy's world model, with each action from `choose`. Only the first frame is real.

    The score is the sum of the rewards that the model expects.
    """
    policy = jax.device_put(_dreamer(policy))

    def episode(key: Array, level: int) -> Iterator[Moment]:
        match, score = _Match(key, policy.env, policy.params, level), 0.0
        latent, scene = single_steps.perceive(key, policy, match.games), match.scene
        yield dataclasses.replace(
            match.moment(), picture=_dreamt(policy, latent, scene), score=score
        )
        for steps in itertools.count(1):
            latent, scene, outcome = single_steps.imagine(
                key, steps, policy, latent, scene, choose()
            )
            reward, terminated, died = (each.item() for each in outcome)
            score += reward
            yield Moment(_dreamt(policy, latent, scene), score, steps, terminated, died=died)
            if terminated:
                return

    return episode


class _Match:
    """One real episode in progress."""

    def __init__(self, key: Array, env: GameEnv, params: Tree, level: int) -> None:
        self._key, self._env, self._params, self._lives = key, env, params, 0
        names = levels.names(env.game)
        self._level = names[level] if names else ""
        params = levels.in_turn(env.game, params, level)
        self.games, self.scene = single_steps.reset(env, key, params)

    def step(self, action: int) -> None:
        self.games, self.scene = single_steps.step(
            self._env, self._key, self._params, self.games, action
        )

    def moment(self) -> Moment:
        """Call it once a step."""
        now, steps = at(jax.device_get((self.games.timestep, self.games.lengths)), 0)
        lives, self._lives = self._lives, now.info.get("lives", 0)
        return Moment(
            picture=np.asarray(single_steps.draw(self._env.game, self.scene)),
            score=float(now.score),
            steps=int(steps),
            last=bool(now.last),
            success=bool(now.success),
            died=bool(self._lives < lives),
            level=self._level,
        )


class _Beside:
    """A dream that follows a policy's actions, and starts again from the real game at intervals."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._action = policy, 0

    def join(self, key: Array, real: Moment, latent: Tree, scene: Tree) -> Moment:
        """Adds the dream's picture, beyond a bar that fills as the dream ages."""
        age = real.steps % (_DREAM_STEPS + 1)
        if age:
            latent, scene, _ = single_steps.imagine(
                key, real.steps, self._policy, self._latent, self._scene, self._action
            )
        assert real.decision
        self._latent: Tree = latent
        self._scene: Tree = scene
        self._action = real.decision.action
        bar = np.full((len(real.picture), _BAR_WIDTH, 3), 60, np.uint8)
        bar[np.linspace(1, 0, len(bar)) <= age / _DREAM_STEPS] = 230
        picture = np.hstack([real.picture, bar, _dreamt(self._policy, latent, scene)])
        return dataclasses.replace(real, picture=picture)


def _require_picture(game: Game) -> None:
    if not game.has_picture:
        raise InputError(f"{type(game).__name__} has no picture: it defines no `draw`")


def can_dream(policy: Policy) -> bool:
    """Whether a policy has a world model whose dreams can be drawn."""
    return hasattr(policy, "world_model") and policy.world_model.can_render


def _dreamer(policy: Policy) -> Policy:
    if not can_dream(policy):
        raise InputError("dream needs a policy that was trained in a world model that can draw")
    return policy


def _dreamt(policy: Policy, latent: Tree, scene: Tree) -> np.ndarray:
    return np.asarray(single_steps.draw_dream(policy, latent, scene))
