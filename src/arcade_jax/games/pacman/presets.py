"""Pac-Man's presets."""

from typing import Any

from arcade_jax.config.preset import Preset

FLAGS = {"difficulty": "The game's difficulty, from 0 to 3."}

NETWORKS: dict[str, dict[str, Any]] = {
    "features": dict(network="per_action"),
    "places": dict(network="per_action"),
    "grid": dict(
        frame_stack=2,  # one frame does not show which way a ghost is going
        network="foveated",
        fovea_plane=1,
        fovea_rings=(0, 1, 2, 3, 4, 8, 30),
        hidden=(32, 32, 32),
        layer_norm=True,
    ),
}

_MASKED = dict(masked="true")  # as a flag or a config file gives it

_PACMAN = Preset(
    "Pac-Man at difficulty 2, from features",
    dict(
        env="pacman",
        obs="features",
        difficulty=2,
        # Clearing the maze is the aim, so only dots, time, lives and the clear count.
        params=dict(
            death_reward=-100,
            game_over_reward=0,
            ghost_reward=0,
            fruit_reward=0,
            proximity_reward=0,
        ),
        network="per_action",
        hidden=(32, 32),
        head_hidden=32,
        total_steps=40_000_000,
        num_envs=512,
        rollout_steps=32,
        minibatches=32,
        optimizer="muon",
        learning_rate=5e-3,
        gamma=0.98,
        gae_lambda=0.8,
        value_weight=1.0,
        eval_every=10_000_000,
        entropy_weight=0.01,
        final_entropy_weight=0.005,
        best_by="success",
        greedy=True,
    ),
    on_accelerator=dict(
        hidden=(64, 64),
        head_hidden=64,
        total_steps=60_000_000,
        num_envs=4096,
        minibatches=16,
        log_every=2_000_000,
        eval_every=20_000_000,
    ),
)

_PACMAN_ARCADE = _PACMAN.but(
    "Pac-Man by the arcade's rules (difficulty 3), level after level",
    difficulty=3,
    gamma=0.99,
    best_by="score",
    on_accelerator=dict(
        hidden=(128, 128),
        head_hidden=128,
        total_steps=800_000_000,
        num_envs=8192,
        learning_rate=3e-3,
        log_every=10_000_000,
        eval_every=250_000_000,
    ),
)

_PACMAN_GRID = Preset(
    "Pac-Man at difficulty 2, from the grid",
    _PACMAN.settings
    | NETWORKS["grid"]
    | dict(
        obs="grid",
        # If a death costs much more, he hides from the last dots.
        params=_PACMAN.settings["params"] | dict(death_reward=-35),
        total_steps=35_000_000,
        num_envs=256,
        rollout_steps=64,
        minibatches=16,
        optimizer="scaled-muon",
        learning_rate=4e-3,
        gamma=0.985,
        entropy_weight=0.03,
        final_entropy_weight=0.008,  # with less, its play narrows and it forgets
        eval_every=40_000_000,
    ),
)

_PACMAN_MASKED = _PACMAN_GRID.but(
    "Pac-Man from the grid, under pacman-ai's mask: he cannot turn back",
    options=_MASKED,
    params=_PACMAN.settings["params"] | dict(death_reward=-50),
    total_steps=90_000_000,
    learning_rate=3e-3,
    gamma=0.99,
    # Most steps leave him no choice, and so add nothing to the mean entropy.
    entropy_weight=0.25,
    final_entropy_weight=0.05,
    eval_every=100_000_000,
)

_PACMAN_REFERENCE = Preset(
    "pacman-ai's PPO: a CNN on the grid, with curiosity and a curriculum (needs an accelerator)",
    dict(
        env="pacman",
        obs="grid",
        frame_stack=4,
        options=_MASKED,
        difficulty=2,
        network="cnn",
        channels=(64, 128, 128),
        kernels=(3, 3, 3),
        strides=(1, 2, 2),
        padding=1,
        hidden=512,
        head_hidden=256,
        total_steps=8000 * 16_384,
        num_envs=128,
        rollout_steps=128,
        epochs=4,
        minibatches=8,
        learning_rate=2.5e-4,
        entropy_weight=0.15,
        final_entropy_weight=0.01,
        entropy_anneal=0.7,
        reward_scaling="standardize",
        curiosity_weight=0.1,
        curriculum="schedule",
        stages=(0, 1, 2),
        stage_starts=(0, 800 / 8000, 3000 / 8000),
        greedy=True,
        log_every=16_384,
        eval_episodes=100,
    ),
    on_accelerator=dict(compute_dtype="bfloat16", log_every=20 * 16_384),
)

_PACMAN_PQN = _PACMAN.but(
    "Pac-Man from features, by parallel Q(λ)",
    learner="pqn",
    layer_norm=True,
    dueling=True,
    total_steps=20_000_000,
    max_gradient_norm=10,
    q_lambda=0.8,
    final_epsilon=0.002,
)

_PACMAN_FEW_STEPS = Preset(
    "PPO tuned for the fewest real steps, as the baseline of pacman-dream-online",
    _PACMAN.settings
    | dict(
        total_steps=8192,
        num_envs=1,
        rollout_steps=64,
        epochs=10,
        minibatches=1,
        learning_rate=2e-3,
        learning_rate_anneal=0,
        gamma=0.8,
        gae_lambda=0.6,
        clip=0.5,
        best_by="progress",
        log_every=256,
        eval_every=256,
    ),
)

_DREAMER: dict[str, Any] = _PACMAN.settings | dict(
    horizon=7,
    rollout_steps=16,
    minibatches=16,
    entropy_weight=0.03,
    final_entropy_weight=0.01,
    eval_episodes=250,
)

_PACMAN_DREAM = Preset(
    "Pac-Man learned only inside a frozen world model",
    _DREAMER
    | dict(
        learner="dream",
        obs="places",
        teacher="pacman-ppo",
        episodes=4000,
        noise=(0.03, 0.1, 0.2, 0.35, 0.6),
        model_hidden=224,
        model_updates=5000,
        death_weight=15,
        reshown_share=0.6,
        dream_starts=500_000,
        total_steps=9_000_000,
        log_every=100_000,
        eval_every=3_000_000,
    ),
)

_PACMAN_DREAM_GRID = _PACMAN_GRID.but(
    "Pac-Man learned only inside a frozen model of the grid",
    learner="dream",
    frame_stack=1,
    teacher="pacman-ppo",
    episodes=1500,
    noise=(0.03, 0.1, 0.2, 0.35, 0.6),
    world_model="sprites",
    sprite_planes=(1, 4, 5, 7),  # Pac-Man, dangerous and edible ghosts, and fruit
    sprite_count=6,
    model_updates=3000,
    death_weight=3,
    dream_starts=150_000,
    horizon=63,
    total_steps=14_000_000,
    log_every=100_000,
    eval_every=15_000_000,
    eval_episodes=250,
)

_PACMAN_DREAM_RSSM = Preset(
    "Pac-Man learned only in the latent space of a frozen RSSM of the grid",
    _DREAMER
    | dict(
        learner="dream",
        obs="grid",
        params=_PACMAN_GRID.settings["params"],
        teacher="pacman-ppo",
        episodes=1500,
        noise=(0.1, 0.2, 0.35, 0.6, 1.0),
        world_model="rssm",
        pooled=True,
        network="foveated",
        fovea_plane=1,
        fovea_rings=(0, 1, 2, 3, 6, 30),
        model_optimizer="scaled-muon",
        model_learning_rate=3e-3,
        model_updates=1800,
        window_length=16,
        window_count=64,
        outcome_weight=5,
        death_weight=3,
        horizon=15,
        hidden=(128, 128),
        head_hidden=(),
        layer_norm=True,
        learning_rate=2e-3,
        gamma=0.95,
        gae_lambda=0.9,
        total_steps=3_000_000,
        log_every=100_000,
        eval_every=4_000_000,
        best_by="score",
    ),
)

_PACMAN_DREAM_ONLINE = Preset(
    "Pac-Man learned in a world model of its own play, from few real steps",
    _DREAMER
    | dict(
        learner="dream-online",
        total_steps=2560,
        real_envs=2,
        round_steps=128,
        round_model_updates=150,
        round_agent_updates=120,  # with few, the agent lags far behind what its model knows
        latent_variables=8,
        real_weight=4,
        reshown_share=0,
        window_length=6,
        window_count=64,
        model_learning_rate=2e-3,
        dream_starts=8192,
        horizon=5,
        num_envs=256,
        rollout_steps=12,
        minibatches=6,
        gamma=0.95,
        entropy_weight=0.04,
        final_entropy_weight=0.02,
        best_by="progress",
        log_every=256,
        eval_every=256,
    ),
)

_PACMAN_DREAM_REFERENCE = Preset(
    "pacman-ai's dream: an RSSM of 28 M weights on the grid (needs an accelerator)",
    dict(
        learner="dream",
        env="pacman",
        obs="grid",
        difficulty=2,
        teacher="pacman-ppo",
        episodes=1000,
        world_model="rssm",
        model_channels=(64, 128, 256, 256),
        memory_size=512,
        latent_variables=32,
        latent_classes=64,
        model_hidden=944,
        model_updates=10_000,
        window_length=16,
        window_count=64,
        death_weight=10,
        model_learning_rate=1e-3,
        dream_starts=100_000,
        horizon=15,
        hidden=(512, 256),
        total_steps=30_000_000,
        num_envs=512,
        rollout_steps=16,
        optimizer="muon",
        learning_rate=1e-3,
        log_every=8192,
        eval_episodes=100,
    ),
    on_accelerator=dict(compute_dtype="bfloat16", log_every=500_000),
)

PRESETS = {
    "pacman-ppo": _PACMAN,
    "pacman-ppo-grid": _PACMAN_GRID.widened(4),
    "pacman-ppo-masked": _PACMAN_MASKED.widened(4),
    "pacman-ppo-arcade": _PACMAN_ARCADE,
    "pacman-ppo-reference": _PACMAN_REFERENCE,
    "pacman-ppo-few-steps": _PACMAN_FEW_STEPS,
    "pacman-pqn": _PACMAN_PQN.widened(8),
    "pacman-dream": _PACMAN_DREAM,
    "pacman-dream-grid": _PACMAN_DREAM_GRID,
    "pacman-dream-rssm": _PACMAN_DREAM_RSSM,
    "pacman-dream-reference": _PACMAN_DREAM_REFERENCE,
    "pacman-dream-online": _PACMAN_DREAM_ONLINE,
}
