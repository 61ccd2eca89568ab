"""Each learner reaches a score in a short run of each game.

Random play eats a seventh of Pac-Man's dots, loses Pong by 20, eats no food in Snake, and gets a
tenth of the way through the platformer's first level.
"""

import pytest

import arcade_jax

DQN = dict(learner="dqn", num_envs=128, rollout_steps=8, minibatches=4, batch_size=256, n_step=3)
DQN |= dict(double=True, dueling=True, layer_norm=True, max_gradient_norm=10)
DQN |= dict(optimizer="adam", learning_rate=2e-3)
DREAM = dict(obs="features", episodes=200, model_updates=400, total_steps=4e5)

# The preset, what shortens it, and the measure with the least that it must reach.
RUNS = {
    "pacman-ppo": ("pacman-ppo", dict(total_steps=1e6), "progress", 0.8),
    "pacman-pqn": ("pacman-pqn", dict(total_steps=1e6), "progress", 0.85),
    "pacman-dqn": ("pacman-ppo", DQN | dict(total_steps=3e5), "progress", 0.7),
    "pacman-dream": ("pacman-dream", DREAM, "progress", 0.55),
    "pacman-dream-online": ("pacman-dream-online", dict(total_steps=512), "progress", 0.45),
    "pong-ppo": ("pong-ppo", dict(total_steps=5e6, num_envs=256), "score", 10),
    "pong-pqn": ("pong-pqn", dict(total_steps=4e6, num_envs=256), "score", 0),
    "pong-dqn": ("pong-dqn", dict(total_steps=3e5), "score", 6),
    "snake-ppo": ("snake-ppo", dict(total_steps=1e6, num_envs=128, gamma=0.98), "score", 15),
    "snake-pqn": ("snake-pqn", dict(total_steps=1e6), "score", 22),
    "snake-dqn": ("snake-dqn", dict(total_steps=1e6), "score", 14),
    "platformer-ppo": ("platformer-ppo-level", {}, "progress", 0.75),
    "platformer-pqn": ("platformer-pqn", dict(total_steps=1e6), "progress", 0.75),
    "platformer-dqn": ("platformer-pqn", DQN | dict(total_steps=1e6), "progress", 0.7),
}


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "settings", "measure", "least"), RUNS.values(), ids=RUNS)
def test_a_short_run_reaches_its_score(preset, settings, measure, least, tmp_path, monkeypatch):
    monkeypatch.setattr("arcade_jax.training.conclusion.publish", lambda *_: None)  # no pictures
    few = dict(eval_episodes=16, final_episodes=64)
    result = arcade_jax.train(preset, run_dir=tmp_path, sizes="cpu", quiet=True, **settings | few)
    assert result.evaluations[0][f"{measure}_mean"] >= least
