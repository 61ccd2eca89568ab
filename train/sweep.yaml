# A search over pacman-ppo: `wandb sweep train/sweep.yaml`, then `wandb agent ID` on each machine.
# A parameter is any setting of `arcade-jax train --help`.
project: arcade_jax
method: bayes
metric: {name: final/success_rate, goal: maximize}
parameters:
  total_steps: {values: [10000000]}
  learning_rate: {distribution: log_uniform_values, min: 0.001, max: 0.02}
  entropy_weight: {distribution: log_uniform_values, min: 0.002, max: 0.05}
  gamma: {values: [0.97, 0.98, 0.99]}
  gae_lambda: {values: [0.6, 0.8, 0.9]}
  minibatches: {values: [8, 32, 16]}
  hidden: {values: [[32, 32], [64, 64]]}
command: [arcade-jax, train, pacman-ppo, --wandb, online, --config, "${args_json_file}"]
