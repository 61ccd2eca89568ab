import jax
import numpy as np

from arcade_jax.rl.rnd import RND

KEY = jax.random.key(0)
RND_ = RND((32, 8), scale=lambda obs: obs, learning_rate=0.01, gamma=0.9)
OBS = np.random.default_rng(0).normal(size=(7, 5, 3)).astype(np.float32)


def bonus(state, obs):
    return np.asarray(RND_.bonus(state, obs[:-1], obs[-1], np.ones((6, 5), np.float32))[1])


def test_permuting_envs_only_permutes_the_bonus():
    state, order = RND_.init(KEY, OBS[0]), [3, 0, 4, 1, 2]
    np.testing.assert_allclose(bonus(state, OBS[:, order]), bonus(state, OBS)[:, order], rtol=1e-5)


def test_the_bonus_goes_to_the_step_that_reaches_something_new():
    familiar = np.broadcast_to(OBS[0, 0], OBS.shape)
    state, learn = RND_.init(KEY, OBS[0]), jax.jit(RND_.learn)
    for _ in range(200):
        state, _ = learn(KEY, state, familiar)
    visit = familiar.copy()
    visit[4, 2] = OBS[1, 1]
    paid = bonus(state, visit)
    assert np.argwhere(paid > 0.01 * paid.max()).tolist() == [[3, 2]]
