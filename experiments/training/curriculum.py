"""Which families of tasks a controller is trained on."""

from . import families, gaits, plants, real_size

_CHEAP = (
    families.parity,
    families.boolean,
    families.trap,
    families.regression,
    families.recall,
    families.double_pole,
    families.unsteady_pole,
    families.decoys,
    *[gaits.gait] * 3,
    real_size.wide,
    real_size.sparse,
    real_size.unscaled,
    real_size.noisy,
    real_size.bent,
    real_size.mixed,
)
_COSTLY = (
    families.multiplexer,
    families.no_velocity,
    plants.swing_up,
    plants.regulator,
    families.t_maze,
)
#: Rounds take these in turn. The costly ones come half as often.
TRAINING: tuple[families.Family, ...] = (*_CHEAP, *_CHEAP, *_COSTLY)
