import itertools

import jax
import numpy as np

import arcade_jax
from arcade_jax.viewer import episodes, playing
from arcade_jax.viewer.moment import Moment

KEY = jax.random.key(0)


def test_a_series_tries_each_level_until_it_is_cleared_with_a_new_key_each_time():
    results, keys = iter([False, False, True, False, True, True]), set()

    def episode(key, level):
        keys.add(jax.random.key_data(key).tobytes())
        yield Moment(None, level, 1, last=True, success=next(results))

    series = episodes.Series(episode, KEY, levels=2)
    assert [moment.score for moment in series.once_through()] == [0, 0, 0, 1, 1]
    assert [moment.score for moment in series.advance()] == [0]
    assert len(keys) == 6


def test_a_person_gets_every_frame_and_no_sticky_actions_unless_asked():
    env, params = playing._for_a_person("platformer", {"levels": ["8-4"]})
    assert (env.game.steps_per_second(params), params.sticky) == (60, 0)
    assert env.game.level_names == ("8-4",)
    assert playing._for_a_person("pong", {"sticky": 0.5})[1].sticky == 0.5


def test_a_dream_obeys_the_persons_actions():
    policy, action = arcade_jax.load_policy("pong-dream"), 0
    episode = episodes.by_person_in_dream(policy, lambda: action)
    rows = {}
    for name in ("RIGHT", "LEFT"):  # up and down
        action = policy.env.action_names.index(name)
        *_, moment = itertools.islice(episode(KEY, 0), 8)
        court = moment.picture[34:194]
        rows[name] = np.flatnonzero((court[:, 141] != court[:, 150]).any(axis=-1)).mean()
    assert rows["RIGHT"] + 30 < rows["LEFT"]
