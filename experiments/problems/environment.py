"""How to make a Gymnasium environment, in a form that travels to workers."""

import contextlib
import dataclasses
import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...kernel.errors import SettingError
from ...replay.optional import import_extra
from .user_code import forget_stale_modules, importing_from

PREFIX = "gym:"
STEPS_MAX = 10_000  # of an environment that sets no limit of its own
#: Gymnasium's own that a seeded reset leaves as new. BipedalWalker's keeps traces.
_CLEARED_BY_RESET = ("classic_control.", "mujoco.", "toy_text.", "box2d.lunar_lander")


class Environment:
    """A task: the id of a Gymnasium environment, or a function that makes one.

    `kwargs` go to `gymnasium.make` or to the function. Each of `wrappers` is then called with the
    environment, and gives the next.
    """

    def __init__(
        self,
        make: str | Callable[..., Any],
        /,
        *,
        wrappers: Sequence[Callable[[Any], Any]] = (),
        **kwargs: Any,
    ) -> None:
        if not (isinstance(make, str) or callable(make)):
            raise SettingError(
                "each network needs an environment of its own, so give an id or a function that "
                f"makes one, and not {make!r:.80}"
            )
        if not (isinstance(wrappers, Sequence) and all(map(callable, wrappers))):
            raise SettingError(
                "wrappers is a list of classes or functions that take an environment"
            )
        self.kwargs, self.wrappers = kwargs, tuple(wrappers)
        self.id = make.removeprefix(PREFIX) if isinstance(make, str) else None
        self._factory, self._spec = None if isinstance(make, str) else make, None

    @property
    def is_plain(self) -> bool:
        """Whether its id and its kwargs as JSON say all, so that a tape can make it again."""
        with contextlib.suppress(TypeError, ValueError):
            is_json = json.loads(json.dumps(self.kwargs, allow_nan=False)) == self.kwargs
            return bool(self.id and is_json and not self.wrappers)
        return False

    @property
    def name(self) -> str:
        if self.is_plain:
            return f"{PREFIX}{self.id}"
        factory = getattr(self._factory, "func", self._factory)
        return f"python:{self.id or getattr(factory, '__name__', type(factory).__name__)}"

    @property
    def spec(self) -> Any:
        """Its registration, with the class in place of its name, which a worker may not know."""
        if self.id and self._spec is None:
            with self._finding_module(), contextlib.closing(self._by_id(self.id)) as environment:
                spec = _gymnasium().spec(environment.unwrapped.spec.id)
            self._spec = dataclasses.replace(spec, entry_point=_creator(spec.entry_point))
        return self._spec

    @property
    def makings(self) -> dict[str, Any]:
        """All that the environment is made from."""
        if not (spec := self.spec):
            return {"environment": self._factory, "kwargs": self.kwargs, "wrappers": self.wrappers}
        registered = [
            (_creator(each.entry_point), each.kwargs) for each in spec.additional_wrappers
        ]
        return {
            "environment": spec.entry_point,
            "kwargs": spec.kwargs | self.kwargs,
            "max_episode_steps": spec.max_episode_steps,
            "wrappers": [*registered, *self.wrappers],
        }

    @property
    def is_cleared_by_reset(self) -> bool:
        """Whether it is known that one instance may serve many networks."""
        if not self.spec or self.wrappers or self.spec.additional_wrappers:
            return False
        home, _, module = str(getattr(self.spec.entry_point, "__module__", "")).partition(".envs.")
        return home == "gymnasium" and module.startswith(_CLEARED_BY_RESET)

    def __call__(self, render_mode: str | None = None) -> Any:
        """A new instance, with a limit on its steps."""
        gymnasium, shown = _gymnasium(), {"render_mode": render_mode} if render_mode else {}
        if self._factory:
            takes_mode = shown and "render_mode" in inspect.signature(self._factory).parameters
            environment = self._factory(**self.kwargs | (shown if takes_mode else {}))
        else:
            environment = self._by_id(self.spec, **shown)
        for wrap in self.wrappers:
            environment = wrap(environment)
        if not isinstance(environment, gymnasium.Env):
            raise SettingError(f"{self.name} gives {environment!r:.80}, which is no gymnasium.Env")
        if shown and environment.render_mode is None:
            environment.unwrapped.render_mode = render_mode
        layer = environment
        while isinstance(layer, gymnasium.Wrapper):
            if isinstance(layer, gymnasium.wrappers.TimeLimit):
                return environment
            layer = layer.env
        return gymnasium.wrappers.TimeLimit(environment, STEPS_MAX)

    def __repr__(self) -> str:
        return f"<Environment {self.name}>"

    def _by_id(self, id_or_spec: Any, **more: Any) -> Any:
        gymnasium = _gymnasium()
        try:
            return gymnasium.make(id_or_spec, **{"disable_env_checker": True} | self.kwargs | more)
        except (gymnasium.error.Error, ImportError, TypeError) as error:
            is_unknown = isinstance(error, gymnasium.error.NameNotFound)
            hint = f" One of your own is named as {PREFIX}my_module:MyEnv-v0." * is_unknown
            raise SettingError(f"cannot make the environment {self.id!r}: {error}{hint}") from None

    @contextlib.contextmanager
    def _finding_module(self) -> Iterator[None]:
        """The module in `module:Name-v0` may be in the current folder, as for a script there."""
        if ":" not in (self.id or ""):
            yield
            return
        forget_stale_modules(Path.cwd())
        with importing_from(Path.cwd()):
            yield


def _gymnasium() -> Any:
    return import_extra("gymnasium", "gym")


def _creator(entry_point: Any) -> Any:
    load = import_extra("gymnasium.envs.registration", "gym").load_env_creator
    return load(entry_point) if isinstance(entry_point, str) else entry_point
