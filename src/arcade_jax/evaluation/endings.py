"""How each seed of a run ended, read from its folder."""

from arcade_jax.storage import checkpoints
from arcade_jax.storage.folder import RunFolder, SeedFolder
from arcade_jax.storage.standing import Standing, have_stopped


def diverged(folder: RunFolder) -> dict[int, int]:
    """The seeds whose loss stopped being finite, with the env steps at which they were stopped."""
    if not checkpoints.saved(folder.checkpoints):
        return {}
    standings = checkpoints.read_record(folder.checkpoints)["standings"]
    steps = zip(folder.seeds, (each["diverged_at"] for each in standings), strict=True)
    return {seed: at for seed, at in steps if at is not None}


def unfinished(folder: RunFolder) -> dict[int, int]:
    """The seeds that a resume would train further, with the env steps that they have saved."""
    config, stopped = folder.config.run, diverged(folder)
    going = {seed: each for seed, each in folder.seeds.items() if seed not in stopped}
    saved = {seed: _saved_steps(each) for seed, each in going.items()}
    scores = {seed: _scores(each, saved[seed]) for seed, each in going.items()}

    tops = (Standing(top_score=max(each.values(), default=None)) for each in scores.values())
    reached = have_stopped(tops, config.stop_at_score)

    def finished(seed: int) -> bool:
        if reached:
            return saved[seed] == max(saved.values())  # the last save may have been cut short
        return saved[seed] >= config.total_steps and saved[seed] in scores[seed]

    return {seed: steps for seed, steps in saved.items() if not finished(seed)}


def _saved_steps(seed: SeedFolder) -> int:
    policy = seed.policy(final=True)
    return checkpoints.read_record(policy)["env_steps"] if checkpoints.saved(policy) else 0


def _scores(seed: SeedFolder, last: int) -> dict[float, float]:
    """Each evaluation up to step `last`, by its step."""
    rows = (row for row in seed.read_metrics() if row["env_steps"] <= last)
    return {row["env_steps"]: row["eval/score"] for row in rows if "eval/score" in row}
