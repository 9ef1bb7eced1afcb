"""An episode in a window, or as a video."""

import contextlib
from pathlib import Path
from typing import Any

from ...kernel.errors import SettingError
from ...kernel.networks.network import Network
from ...replay.files.atomic import atomic_write
from ...replay.optional import import_extra
from .environment import Environment
from .gym import play_episode
from .spaces import Policy

_GIF_RATE_MAX = 50  # browsers slow down a GIF that has more frames a second


def show_episode(
    environment: Environment,
    network: Network,
    seed: int,
    in_a_window: bool,
    video: Path | None,
    overwrite: bool,
) -> None:
    if video and video.suffix.lower() not in (".gif", ".mp4"):
        raise SettingError(f"{video} must end in .gif or .mp4")
    try:
        if video:
            with atomic_write(video, overwrite) as draft, _drawn(environment, "rgb_array") as one:
                _film(one, Policy(network, one), seed, draft)
        if in_a_window:
            with _drawn(environment, "human") as one:
                play_episode(one, Policy(network, one), seed)
    except import_extra("gymnasium", "gym").error.DependencyNotInstalled as error:
        raise SettingError(f"showing it needs the video extra, or more: {error}") from None


def _drawn(environment: Environment, mode: str) -> Any:
    with contextlib.closing(environment()) as plain:
        if mode not in plain.metadata.get("render_modes", ()):
            raise SettingError(f"{environment.name} has no render mode {mode!r}")
    return contextlib.closing(environment(mode))


def _film(environment: Any, policy: Policy, seed: int, path: Path) -> None:
    rate = environment.metadata.get("render_fps") or 30
    is_gif = path.suffix.lower() == ".gif"
    # Players want a height and a width that are even, and no more than that.
    gif = {"duration": 1000 / min(rate, _GIF_RATE_MAX), "loop": 0}
    options = gif if is_gif else {"fps": rate, "macro_block_size": 2}
    with import_extra("imageio.v2", "video").get_writer(path, **options) as writer:

        def filmed(observation: Any) -> Any:
            writer.append_data(environment.render())
            return observation

        wrap = import_extra("gymnasium.wrappers", "gym").TransformObservation
        play_episode(wrap(environment, filmed, None), policy, seed)
