"""PPO with a KL penalty (Schulman et al., 2017, section 4).

arcade-jax train pacman-ppo --import examples/kl_ppo.py --learner kl-ppo --kl-weight 0.3
"""

import jax
import jax.numpy as jnp

import arcade_jax


class KLPPO(arcade_jax.PPO):
    """Also pays for moving away from the policy that played."""

    class Config(arcade_jax.PPO.Config):
        kl_weight: arcade_jax.Resumable[float] = 0.1
        """The weight of KL(old || new)."""

    def loss(self, weights, batch, progress):
        loss, metrics = super().loss(weights, batch, progress)
        logits, _ = self.predict(weights, batch)
        old, new = jax.nn.log_softmax(batch.logits), jax.nn.log_softmax(logits)
        kl = jnp.sum(jnp.exp(old) * (old - new), axis=1)  # [B]
        return loss + self.config.kl_weight * kl, metrics | {"loss/kl": kl}


arcade_jax.register("kl-ppo", KLPPO)
