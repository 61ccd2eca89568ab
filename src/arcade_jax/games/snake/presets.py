"""Snake's presets."""

from typing import Any

from arcade_jax.config.preset import Preset

FLAGS: dict[str, str] = {}

NETWORKS: dict[str, dict[str, Any]] = {
    "grid": dict(network="foveated", fovea_plane=1, hidden=(64, 64), layer_norm=True),
    "pixels": dict(
        network="foveated",
        fovea_plane=1,  # the head is the greenest cell
        fovea_cell=7,
        # Nearby, the rings are by turns a cell and the seam between two.
        fovea_rings=(2, 4, 9, 11, 16, 18, 23, 25, 38, 77),
        hidden=(64, 64),
        layer_norm=True,
    ),
}

_SNAKE: dict[str, Any] = dict(
    env="snake",
    params=dict(food_reward=1, death_reward=-1, step_reward=0),
    reward_scaling="none",
    greedy=True,
)

_DQN = Preset(
    "Snake from Smart_Snake's 8 features",
    _SNAKE
    | dict(
        learner="dqn",
        obs="features",
        hidden=(64, 64),
        total_steps=10_000_000,
        num_envs=128,
        rollout_steps=8,
        minibatches=4,
        batch_size=512,
        replay_capacity=500_000,
        learning_rate=3e-3,
        max_gradient_norm=10,
        gamma=0.99,
        n_step=24,
        double=True,
        dueling=True,
        final_epsilon=0.0005,
        log_every=250_000,
        eval_every=1_000_000,
    ),
)

_DQN_REFERENCE = Preset(
    "Smart_Snake's DQN: 1.6 M weights, one env, and a gradient step for each move",
    dict(
        learner="dqn",
        env="snake",
        obs="features",
        hidden=(1024, 1024, 512),
        total_steps=5_000_000,  # about 30,000 episodes
        num_envs=1,
        rollout_steps=1,
        minibatches=1,
        batch_size=128,
        replay_capacity=50_000,
        warm_up_steps=2000,
        optimizer="rmsprop",
        learning_rate=1e-3,
        learning_rate_anneal=0,
        max_gradient_norm=1e9,
        reward_scaling="none",
        target_period=2000,  # about 10 episodes
        final_epsilon=1e-4,
        epsilon_anneal=100_000 / 5_000_000,
        greedy=True,
        log_every=1000,
        eval_every=250_000,
    ),
    on_accelerator=dict(log_every=25_000),
)

_PPO = Preset(
    "Snake until the board is full, from a window that turns with its head",
    _SNAKE
    | dict(
        obs="egocentric",
        options=dict(actions="relative", view=7),
        params=dict(food_reward=1, death_reward=-20, step_reward=0),
        reward_scaling="return",
        hidden=(128, 128),
        total_steps=60_000_000,
        num_envs=512,
        rollout_steps=64,
        minibatches=16,
        optimizer="muon",
        learning_rate=1.5e-3,
        gamma=0.9995,
        gae_lambda=0.9,
        value_weight=1.0,
        entropy_weight=0.03,
        final_entropy_weight=0.003,
        best_by="success",
        eval_every=5_000_000,
    ),
)

_PPO_PIXELS = _PPO.but(
    "Snake from 84 x 84 frames in colour",
    obs="pixels",
    options={},
    **NETWORKS["pixels"],
    params=dict(food_reward=1, death_reward=-10, step_reward=0),
    total_steps=16_000_000,
    num_envs=256,
    optimizer="scaled-muon",
    learning_rate=2e-3,
    gamma=0.999,
    eval_every=20_000_000,
)

_DREAM = Preset(
    "Snake learned only inside a frozen model of the grid",
    _SNAKE
    | NETWORKS["grid"]
    | dict(
        learner="dream",
        obs="grid",
        params=dict(food_reward=1, death_reward=-6, step_reward=0),
        teacher="snake-ppo-pixels",
        episodes=1250,
        noise=(0.001, 0.003, 0.01, 0.05, 0.3),
        world_model="sprites",
        sprite_planes=(1, 2, 3),  # the head, the tail and the food
        sprite_count=3,
        model_updates=3000,
        death_weight=3,
        horizon=31,
        reward_scaling="return",
        total_steps=9_000_000,
        num_envs=256,
        rollout_steps=32,
        minibatches=8,
        optimizer="scaled-muon",
        learning_rate=2e-3,
        gamma=0.995,
        gae_lambda=0.9,
        value_weight=1.0,
        entropy_weight=0.03,
        final_entropy_weight=0.005,
        log_every=100_000,
        eval_every=10_000_000,
        eval_episodes=250,
    ),
)

_PPO_FEATURES = Preset(
    "Snake from the same 8 features, by PPO",
    _SNAKE
    | dict(
        obs="features",
        reward_scaling="return",
        hidden=(64, 64),
        total_steps=24_000_000,
        num_envs=256,
        rollout_steps=128,
        minibatches=16,
        optimizer="muon",
        learning_rate=5e-3,
        gamma=0.999,
        gae_lambda=0.98,
        entropy_weight=0.05,
        final_entropy_weight=0,
    ),
)

_PQN = Preset(
    "Snake from the turning window, by parallel Q(λ)",
    _SNAKE
    | dict(
        learner="pqn",
        obs="egocentric",
        options=dict(actions="relative"),
        layer_norm=True,
        total_steps=20_000_000,
        num_envs=512,
        minibatches=16,
        optimizer="muon",
        learning_rate=2e-3,
        max_gradient_norm=10,
        gamma=0.98,
        q_lambda=0.8,
        dueling=True,
        final_epsilon=0.001,
    ),
)

PRESETS = {
    "snake-dqn": _DQN.widened(16),
    "snake-dqn-reference": _DQN_REFERENCE,
    "snake-ppo": _PPO.widened(8),
    "snake-ppo-pixels": _PPO_PIXELS.widened(4),
    "snake-ppo-features": _PPO_FEATURES.widened(8),
    "snake-dream": _DREAM,
    "snake-pqn": _PQN.widened(8),
}
