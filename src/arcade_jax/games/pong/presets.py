"""Pong's presets."""

from typing import Any

from arcade_jax.config.preset import Preset

FLAGS = {
    "difficulty": "The game's difficulty, from 0 to 3.",
    "mode": "Pong: the game's mode, 0 or 1.",
    "sticky": "The probability that a frame repeats the last action.",
}

NETWORKS: dict[str, dict[str, Any]] = {
    "pixels": dict(
        network="cnn",
        downsampling=6,
        frame_differences=True,
        subtract_background=True,
        channels=(),
        kernels=(),
        strides=(),
    ),
}

_PONG_SHARED: dict[str, Any] = dict(
    env="pong",
    obs="state",
    params=dict(noop_max=30),
    # On difficulty 0 alone, half of all seeds settle for long rallies and a score near 18. The
    # short opponent of difficulties 1 and 3 teaches the shot that wins a point at once.
    curriculum="mixed",
    stages=(0, 1, 2, 3),
    rollout_steps=64,
    optimizer="muon",
    learning_rate_anneal=0.6,
    gae_lambda=0.85,
    value_weight=4.0,
    entropy_weight=0.003,
    final_entropy_weight=0,
    greedy=True,
    eval_episodes=100,
    final_episodes=100,
)

_PONG = Preset(
    "Pong at all four difficulties, from its state",
    _PONG_SHARED,
    on_cpu=dict(
        hidden=(64, 64, 64),
        total_steps=70_000_000,
        num_envs=512,
        minibatches=16,
        learning_rate=4e-3,
        learning_rate_anneal=1.0,
        gamma=0.995,
        entropy_weight=0.015,
        eval_every=25_000_000,
    ),
    on_accelerator=dict(
        hidden=(128, 128, 128),
        total_steps=300_000_000,
        num_envs=2048,
        learning_rate=5e-3,
        log_every=5_000_000,
        eval_every=100_000_000,
    ),
)

_PONG_DREAM = Preset(
    "Pong learned only inside a frozen world model",
    _PONG_SHARED
    | _PONG.on_cpu
    | dict(
        learner="dream",
        curriculum="none",
        teacher="pong-ppo",
        episodes=500,
        noise=(0.05, 0.1, 0.2, 0.35, 0.6),
        model_updates=4000,
        window_length=12,
        real_weight=10,
        outcome_weight=5,
        reshown_share=0.33,
        horizon=31,
        rollout_steps=32,
        gamma=0.99,
        total_steps=12_000_000,
        eval_every=3_000_000,
    ),
)

_PONG_PIXELS = _PONG.but(
    "Pong from 84 x 84 frames, pooled into centroids",
    obs="pixels",
    network="centroids",
    crop=(0.16, 0.93),  # the court
    strips=(0.135, 0.865),  # each paddle's lane, and the middle
    rollout_steps=128,
    on_cpu=dict(
        hidden=(96, 96, 96),
        stages=(0, 1),  # all four would need twice the steps
        total_steps=110_000_000,
        num_envs=256,
        epochs=2,  # frames cost more than gradients
        learning_rate=3e-3,
        gamma=0.99,
        gae_lambda=0.9,
        entropy_weight=0.02,
        eval_every=55_000_000,
    ),
    on_accelerator=dict(total_steps=200_000_000),
)

_PONG_100K = Preset(
    "Atari 100k: Pong learned in a world model of 100,000 of its own steps",
    _PONG_SHARED
    | dict(
        learner="dream-online",
        obs="pixels",
        params=dict(noop_max=30, sticky=0),  # the benchmark's
        frame_stack=2,
        curriculum="none",
        pooled=True,
        network="extremes",
        total_steps=100_000,
        real_envs=10,
        round_steps=250,
        random_steps=15_000,
        round_model_updates=200,
        round_agent_updates=60,
        window_length=12,
        window_count=64,
        real_weight=10,
        outcome_weight=5,
        reshown_share=0.33,
        draw_dreams=False,
        dream_starts=30_000,
        horizon=31,
        hidden=(64, 64, 64),
        num_envs=256,
        rollout_steps=32,
        minibatches=8,
        learning_rate=3e-3,
        gamma=0.99,
        gae_lambda=0.85,
        entropy_weight=0.025,
        final_entropy_weight=0.002,
        greedy=False,  # the game is deterministic, so greedy play repeats each of its mistakes
        log_every=5000,
        eval_every=100_000,
        eval_episodes=10,
    ),
)

_PONG_CNN = Preset(
    "Pong from 84 x 84 frames, through a network that knows nothing of the game",
    _PONG_SHARED
    | dict(
        obs="pixels",
        network="cnn",
        subtract_background=True,
        gae_lambda=0.9,
        value_weight=2.0,
        entropy_weight=0.02,
        final_entropy_weight=0.002,
        eval_every=60_000_000,
    ),
    on_cpu=NETWORKS["pixels"]
    | dict(
        hidden=(96, 96, 96),
        stages=(0, 1),
        total_steps=55_000_000,
        num_envs=256,
        optimizer="scaled-muon",
        learning_rate=4e-3,
        learning_rate_anneal=1.0,
        gamma=0.995,  # with less, it settles for long rallies
        gae_lambda=0.85,
        entropy_weight=0.015,
        final_entropy_weight=0,
    ),
    on_accelerator=dict(
        hidden=512,  # with the default convolutions, this is the Nature CNN
        compute_dtype="bfloat16",
        total_steps=45_000_000,
        num_envs=512,
        rollout_steps=32,
        learning_rate=2e-3,
        log_every=1_000_000,
    ),
)

_PONG_REFERENCE = Preset(
    "The published Pong PPO: the Nature CNN on 8 envs (needs an accelerator)",
    dict(
        env="pong",
        obs="pixels",
        params=dict(noop_max=30),
        network="cnn",
        channels=(32, 64, 64),
        kernels=(8, 4, 3),
        strides=(4, 2, 1),
        hidden=512,
        total_steps=25_000_000,
        num_envs=8,
        rollout_steps=128,
        epochs=4,
        minibatches=4,
        learning_rate=2.5e-4,
        clip=0.1,
        reward_scaling="clip",
        log_every=1024,
        eval_every=1_000_000,
        eval_episodes=10,
        final_episodes=100,
    ),
    on_accelerator=dict(compute_dtype="bfloat16", log_every=100 * 1024),
)

# The published comparison, with its budget and stage limits as they stand. It evaluates 10 episodes
# every 50,000 steps to advance; here the training episodes are read instead.
_DIRECT: dict[str, Any] = dict(
    difficulty=3,
    curriculum="none",
    total_steps=25_000_000,
    greedy=False,
    eval_every=500_000,
    eval_episodes=20,
)
_CURRICULUM = _DIRECT | dict(
    curriculum="adaptive",
    stages=(0, 1, 2, 3),
    stage_threshold=15,
    stage_streak=2,
    stage_check_steps=50_000,
    stage_min_steps=1_000_000,
    stage_max_steps=10_000_000,
)
_PONG_STUDY = Preset(  # the same on every device
    "", _PONG_SHARED | dict(hidden=(64, 64), learning_rate=0.01, log_every=100_000)
)

_PONG_DQN = Preset(
    "Returning Pong's ball, from 40 x 40 frames pooled into centroids",
    dict(
        learner="dqn",
        env="pong-return",
        obs="pixels",
        network="centroids",
        strips=(0.135, 0.865),
        hidden=(96, 96, 96),
        layer_norm=True,
        total_steps=3_000_000,
        num_envs=64,
        rollout_steps=8,
        minibatches=4,
        batch_size=256,
        replay_capacity=100_000,
        optimizer="muon",
        learning_rate=2e-3,
        learning_rate_anneal=0.8,
        max_gradient_norm=10,
        reward_scaling="clip",
        gamma=0.97,
        n_step=3,
        double=True,
        dueling=True,
        final_epsilon=0.02,
        epsilon_anneal=0.1,
        greedy=True,
        log_every=50_000,
        eval_every=250_000,
        eval_episodes=50,  # of 20 balls each
        final_episodes=50,
    ),
)

_PONG_DQN_100K = _PONG_DQN.but(
    "DQN on the same 100,000 steps of Pong, as the baseline of pong-dream-100k",
    env="pong",
    params=_PONG_100K.settings["params"],
    frame_stack=3,
    network="extremes",
    total_steps=100_000,
    num_envs=8,
    rollout_steps=5,
    minibatches=5,
    batch_size=128,
    log_every=10_000,
    eval_every=100_000,
    eval_episodes=10,
    final_episodes=100,
)

_PONG_DQN_REFERENCE = Preset(
    "The published DQN for that task: a CNN, and no target network (needs an accelerator)",
    dict(
        learner="dqn",
        env="pong-return",
        obs="pixels",
        network="cnn",
        channels=(32, 64, 64),
        kernels=(4, 4, 3),
        strides=(2, 2, 1),
        padding=1,
        hidden=512,
        total_steps=50_000,
        num_envs=1,
        rollout_steps=1,
        minibatches=1,
        batch_size=64,
        replay_capacity=2000,
        warm_up_steps=2500,
        target_period=1,
        learning_rate=1e-3,
        learning_rate_anneal=0,
        max_gradient_norm=1e9,
        reward_scaling="none",
        gamma=0.975,
        final_epsilon=0.05,
        epsilon_anneal=0.5,
        greedy=True,
        log_every=100,
        eval_every=5000,
        eval_episodes=10,
        final_episodes=50,
    ),
)

_PONG_PQN = Preset(
    "Pong from its state, by parallel Q(λ)",
    _PONG_SHARED
    | dict(
        learner="pqn",
        hidden=(64, 64, 64),
        layer_norm=True,
        dueling=True,
        total_steps=30_000_000,
        num_envs=512,
        minibatches=16,
        learning_rate=3e-3,
        learning_rate_anneal=1.0,
        max_gradient_norm=10,
        reward_scaling="none",
        q_lambda=0.8,
        eval_every=10_000_000,
    ),
)

PRESETS = {
    "pong-ppo": _PONG,
    "pong-ppo-pixels": _PONG_PIXELS,
    "pong-ppo-cnn": _PONG_CNN,
    "pong-ppo-reference": _PONG_REFERENCE,
    "pong-dqn": _PONG_DQN.widened(16),
    "pong-dqn-reference": _PONG_DQN_REFERENCE,
    "pong-pqn": _PONG_PQN.widened(8),
    "pong-dream": _PONG_DREAM,
    "pong-dream-100k": _PONG_100K,
    "pong-dqn-100k": _PONG_DQN_100K,
    "pong-ppo-direct": _PONG_STUDY.but("The Pong study: difficulty 3 throughout", **_DIRECT),
    "pong-ppo-curriculum": _PONG_STUDY.but("The Pong study: from 0 up to 3", **_CURRICULUM),
    "pong-ppo-direct-pixels": _PONG_REFERENCE.but("The full-size study's direct run", **_DIRECT),
    "pong-ppo-curriculum-pixels": _PONG_REFERENCE.but("Its curriculum run", **_CURRICULUM),
}
