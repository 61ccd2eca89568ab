"""An evaluation in words."""

from typing import Any


def describe(scores: dict[str, Any]) -> str:
    """An evaluation in a few lines."""

    def estimate(value: float, interval: list[float | None], style: str) -> str:
        low, high = interval
        return f"{value:{style}}" + ("" if low is None else f" ({low:{style}} to {high:{style}})")

    headline = f"score {estimate(scores['score_mean'], scores['score_ci95'], ',.2f')}"
    if "success_rate" in scores:
        success = estimate(scores["success_rate"], scores["success_ci95"], ".1%")
        headline = f"success {success}, {headline}"
    others = [
        f"{name.removesuffix('_mean').replace('_', ' ')} {value:,.2f}"
        for name, value in scores.items()
        if name.endswith("_mean") and name != "score_mean"
    ]
    lines = [
        headline,
        f"{scores['episodes']:,} episodes, actions: {scores['action_mode']}, "
        f"truncated {scores['truncated_rate']:.1%}; means: {', '.join(others)}",
    ]
    unplayed = scores.get("levels_unplayed", 0)
    if "levels_cleared" in scores:
        lines.append(
            f"{scores['levels_cleared']} of {len(scores['levels']) + unplayed} levels cleared"
        )
    if unplayed:
        lines.append(f"{unplayed} not played, for there were fewer episodes than levels")
    if "imagined_return" in scores:
        lines.append(
            f"return over one horizon, from the same states: imagined "
            f"{scores['imagined_return']:+,.2f}, real {scores['real_return']:+,.2f}"
        )
    return "\n  ".join(lines)
