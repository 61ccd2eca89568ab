"""Changes to a config, from keywords, flags or a YAML file, all checked in one place."""

import contextlib
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pydantic

from arcade_jax import registry
from arcade_jax.config import owners
from arcade_jax.config.schema import Config, GameConfig, ModelConfig, RunConfig, TorsoConfig
from arcade_jax.config.settings import Settings, read_number
from arcade_jax.errors import InputError, as_python, require_known

PARAM_SHORTCUTS: dict[str, str] = {
    name: about for module in registry.preset_modules() for name, about in module.FLAGS.items()
}
"""The games' params that can be given like settings, and their help."""
OPTION_SETTINGS = ("obs", "frame_stack", "reward")
"""Options of `make` that are settings of their own."""

# Any of these may group a file's settings. Format 1 wrote the last three too.
_SECTIONS = ("run", "game", "model", "learning", "staging", "ppo", "q", "world")
_ARGUMENTS = ("run_dir", "config", "resume", "sizes", "callback", "quiet", "help", "imports")
_OF_A_CLUSTER = ("coordinator", "processes", "process_id")
_MAPPINGS = ("options", "params")
_OF_THE_GAME = (*OPTION_SETTINGS, *_MAPPINGS, "curriculum", "extra_levels")
_brief = reprlib.Repr().repr


def reserved_names() -> set[str]:
    """Those that a learner cannot give to a setting."""
    parts = (owners.of_curriculum(name).model_fields for name in registry.CURRICULA)
    words = (*_ARGUMENTS, *_OF_A_CLUSTER, *_SECTIONS, *PARAM_SHORTCUTS, "levels", "preset")
    return set(words).union(owners.GENERAL, TorsoConfig.model_fields, *parts)


def flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Lifts settings out of their sections, and puts each in the one place that a config has."""
    flat: dict[str, Any] = {}
    for name, value in as_python(settings).items():
        group = value if name in _SECTIONS and isinstance(value, Mapping | None) else {name: value}
        flat = _joined(flat, group or {})
    for name in _MAPPINGS:
        if not isinstance(flat.get(name, {}), Mapping):
            raise InputError(f"{name} must map names to values, not be {_brief(flat[name])}")
    if isinstance(read_number(flat.get("levels")), int | float):  # a file with a name like 007
        flat["levels"] = [flat["levels"]]
    for name, shortcuts in [("params", PARAM_SHORTCUTS), ("options", ["levels"])]:
        if taken := _take(flat, shortcuts):
            flat[name] = _joined(flat.get(name, {}), taken)
    return _joined(flat, _take(flat.get("options", {}), OPTION_SETTINGS))


def override(
    config: Config, *layers: Mapping[str, Any], shapes: Mapping[str, Any] | None = None
) -> Config:
    """Returns `config` with some settings changed. A later layer overrides an earlier one.

    What a layer gives always stays, and is an error if nothing reads it. The settings of `config`
    make way: those of a learner, network or curriculum that is replaced drop away, another game
    starts without the old one's options, and a new difficulty turns a difficulty curriculum off.

    Args:
        config: A preset's, or a stored run's.
        *layers: The user's settings.
        shapes: Settings that replace those of `config`, but not the user's.
    """
    given: dict[str, Any] = {}
    of_a_run: dict[str, Any] = {}
    for layer in map(flatten, layers):
        if is_complete(layer):
            config, given = _apply(config, layer), {}
            of_a_run = {"curriculum": config.staging.curriculum}
        else:
            given = _merged(given, layer)
    same_game = given.get("env", config.game.env) == config.game.env
    return _apply(config, (of_a_run if same_game else {}) | given, shapes)


def is_complete(settings: Mapping[str, Any]) -> bool:
    """Whether flat settings are a run's own config.yaml, which takes the place of any preset."""
    return {"preset", "env", "params"} <= settings.keys()


def differences(old: Config, new: Config) -> dict[str, tuple[Any, Any]]:
    """The old and the new value of each setting that differs."""
    before, after = (config.settings("json") for config in (old, new))
    pairs = {name: (before.get(name), after.get(name)) for name in before | after}
    return {name: (old, new) for name, (old, new) in pairs.items() if old != new}


def describe(changes: Mapping[str, tuple[Any, Any]]) -> str:
    """`differences` in words."""
    words = []
    for name, (old, new) in changes.items():
        if name in _MAPPINGS:
            keys = [key for key in old | new if old.get(key) != new.get(key)]
            words.append(
                describe({k: (old.get(k, "default"), new.get(k, "default")) for k in keys})
            )
        else:
            words.append(f"{name} ({_brief(old)} to {_brief(new)})")
    return ", ".join(words)


def require_resumable(old: Config, new: Config) -> None:
    """Refuses the changes that a run's stored state would not fit, or would silently contradict."""
    changes = differences(old, new)
    parts = {
        name: each for name, each in changes.items() if name in ("learner", "network", "curriculum")
    }
    resumable = old.all_marked("resumable")
    if fixed := parts or {name: each for name, each in changes.items() if name not in resumable}:
        raise InputError(f"a run that has begun cannot change {describe(fixed)}; start a new one")


def from_settings(settings: Mapping[str, Any]) -> Config:
    """The config of a preset or a stored run. Settings that it does not read drop away."""
    flat = flatten(settings)
    config = _build({"preset": ""} | flat)
    for name in flat.keys() - config.settings().keys():
        _readers(name)
    return config


def game_config(settings: Mapping[str, Any]) -> GameConfig:
    """The settings of a game alone."""
    with _one_line_errors():
        return GameConfig.model_validate(flatten(settings))


def _joined(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    if twice := first.keys() & second.keys():
        raise InputError(f"{twice.pop()} is given twice")
    return {**first, **second}


def _take(settings: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: settings.pop(name) for name in names if name in settings}


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return old | new | {name: old.get(name, {}) | new[name] for name in _MAPPINGS if name in new}


def _apply(config: Config, new: dict[str, Any], shapes: Mapping[str, Any] | None = None) -> Config:
    old, complete = config.settings(), is_complete(new)
    if not complete and old["preset"] and new.get("preset", old["preset"]) != old["preset"]:
        raise InputError(f"preset is {old['preset']}, but these settings are for {new['preset']}")
    if complete or new.get("env", old["env"]) != old["env"]:
        _take(old, _OF_THE_GAME)
    elif _fixes_the_staged_param(config, new):
        old["curriculum"] = "none"
    old = _merged(old, dict(shapes or {}))
    with _one_line_errors():
        learner = RunConfig(learner=new.get("learner", old["learner"])).learner
    changed = _build(_merged(old | owners.of_learner(learner).implied(new, old), new))
    _require_read(changed, new, whole_run=complete)
    return changed


def _build(flat: dict[str, Any]) -> Config:
    """Gives each part of a run the settings that it reads."""

    def checked(kind: type[Settings], names: Iterable[str] | None = None) -> Any:
        wanted = kind.model_fields if names is None else names
        return kind.model_validate({name: flat[name] for name in wanted if name in flat})

    with _one_line_errors():
        run, game, model = checked(RunConfig), checked(GameConfig), checked(ModelConfig)
        learning = checked(owners.of_learner(run.learner))
        staging = checked(owners.of_curriculum(str(flat.get("curriculum", "none"))))
        checks, read = owners.of_torso(model.network)
        read = read - reserved_names().difference(TorsoConfig.model_fields)
        read -= type(learning).model_fields.keys()
        model = model.model_copy(update=checked(checks, read).model_dump(include=read))
        return Config(
            preset=flat["preset"],
            run=run,
            game=game,
            model=model,
            learning=learning,
            staging=staging,
        )


def _require_read(config: Config, given: Iterable[str], *, whole_run: bool) -> None:
    settings, idle = config.settings(), {} if whole_run else config.learning.unread()
    for name in given:
        if name in idle:
            raise InputError(f"{name} has no effect {idle[name]}")
        if name not in settings:
            kind, readers = _readers(name)
            raise InputError(
                f"{name} has no effect with {kind} {settings[kind]}; it is a setting of {kind} "
                + " or ".join(readers)
            )


def _readers(name: str) -> tuple[str, list[str]]:
    """The kind of part that reads a setting, and those that do. It is an error if none does."""
    parts = list(owners.everyones())
    known = {*owners.GENERAL, *PARAM_SHORTCUTS, "levels"}.union(*(read for _, _, read in parts))
    require_known("setting", name, sorted(known))
    kind = next(kind for kind, _, read in parts if name in read)
    return kind, [owner for its_kind, owner, read in parts if its_kind == kind and name in read]


def _fixes_the_staged_param(config: Config, new: dict[str, Any]) -> bool:
    """Whether that param gets a new value, with no word on the curriculum that varies it."""
    name, params = getattr(config.staging, "stage_param", None), new.get("params", {})
    changed = name in params and read_number(params[name]) != config.game.params.get(str(name))
    return changed and not new.keys() & type(config.staging).model_fields.keys()


@contextlib.contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if names := first["loc"]:
            message = f"{names[0]}: {message[0].lower()}{message[1:]}, not {_brief(first['input'])}"
        raise InputError(message) from None
