"""The most that a run may hold. They bound what a tape can make its reader allocate."""

POPULATION_MAX = 1_000_000
GENES_MAX = 50_000_000  # in one generation
INNOVATIONS_MAX = 100_000_000
PORTS_MAX = 1_000_000  # inputs and outputs together
OUTPUT_SLOTS_MAX = 50_000_000  # population times outputs
SPECIES_MAX = 10_000  # alive at once
OPERATORS_MAX = 1_000
CHANNELS_MAX = 10_000  # named numbers in the steps of controllers
OWN_ACTIVATIONS_MAX = 128
TERMS_MAX = 256  # in the formula of one of those
ARRAYS_MAX = 1_000  # that stages keep
ARRAY_VALUES_MAX = 20_000_000  # in all of those together
ARCHIVE_MAX = 1_000_000  # genomes in an archive, and cells in a map
ATTEMPTS_MAX = 10_000  # tuning attempts of one genome
TEXT_MAX = 10_000  # characters in a name or a setting's value
SEED_MAX = 2**63 - 1
WEIGHT_MAX = 1e30  # so that every weight stays finite in float32
