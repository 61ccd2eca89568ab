"""The platformer's presets."""

from typing import Any

from arcade_jax.config.preset import Preset

FLAGS = {"sticky": "The probability that a frame repeats the last action."}

NETWORKS: dict[str, dict[str, Any]] = {
    "pixels": dict(
        frame_stack=2, network="cnn", downsampling=3, channels=(), kernels=(), strides=()
    ),
}

_LEVEL = Preset(
    "One platformer level, from tiles",
    dict(
        env="platformer",
        obs="tiles",
        options=dict(levels="1-1", actions=7),
        # The flag is the aim. The shortest way takes about 300 steps.
        params=dict(max_steps=800, score_reward=0, flag_reward=20, death_reward=-30),
        hidden=(64, 64),
        total_steps=1_500_000,
        num_envs=256,
        rollout_steps=32,
        minibatches=8,
        optimizer="muon",
        learning_rate=3e-3,
        gamma=0.97,
        gae_lambda=0.9,
        value_weight=1.0,
        entropy_weight=0.02,
        final_entropy_weight=0.002,
        best_by="success",
        greedy=True,
        log_every=100_000,
        eval_every=500_000,
    ),
)

_ALL = _LEVEL.but(
    "One policy for all 32 levels, and for new ones",
    options=dict(levels="all", actions=7),
    curriculum="levels",
    extra_levels=tuple(f"generated:difficulty={d}:count=256:seed=1" for d in (0.4, 0.7, 1)),
    hidden=(128, 128),
    total_steps=20_000_000,
    num_envs=512,
    minibatches=8,
    learning_rate=1.5e-3,
    gamma=0.98,
    log_every=500_000,
    eval_every=10_000_000,
    eval_episodes=640,
    final_episodes=3200,
)

_PIXELS = _ALL.but(
    "One policy for all 32 levels, from the screen in grey",
    obs="pixels",
    **NETWORKS["pixels"],
    extra_levels=(),
    previous_actions=2,  # a picture does not show that jump is held
    total_steps=13_000_000,
    num_envs=256,
    optimizer="scaled-muon",
    eval_every=15_000_000,
)

_PQN = _LEVEL.but(
    "One platformer level, by parallel Q(λ)",
    learner="pqn",
    layer_norm=True,
    dueling=True,
    total_steps=4_000_000,
    max_gradient_norm=10,
    q_lambda=0.8,
)

_REFERENCE = Preset(
    "super-mario-agent's PPO: a CNN and a GRU on pixels, one level (needs an accelerator)",
    dict(
        env="platformer",
        obs="pixels",
        options=dict(levels="1-1"),
        network="cnn",
        channels=(32, 32, 32, 32),
        kernels=(3, 3, 3, 3),
        strides=(2, 2, 2, 2),
        padding=1,
        previous_actions=4,
        previous_actions_hidden=256,
        hidden=512,
        recurrent=512,
        total_steps=32 * 128 * 2500,
        num_envs=32,
        rollout_steps=128,
        epochs=4,
        minibatches=16,
        learning_rate=5.5e-4,
        reward_scaling="none",
        value_weight=0.25,
        entropy_weight=0.001,
        final_entropy_weight=0.001,
        best_by="progress",
        log_every=4096,
        eval_every=500_000,
        eval_episodes=32,
        final_episodes=100,
    ),
    on_accelerator=dict(compute_dtype="bfloat16", log_every=25 * 4096),
)

PRESETS = {
    "platformer-ppo": _ALL.widened(8, compute_dtype="bfloat16"),
    "platformer-ppo-pixels": _PIXELS.widened(4, compute_dtype="bfloat16"),
    "platformer-ppo-level": _LEVEL.widened(8, compute_dtype="bfloat16"),
    "platformer-ppo-reference": _REFERENCE,
    "platformer-pqn": _PQN.widened(8),
}
