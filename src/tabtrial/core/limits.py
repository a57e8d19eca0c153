"""How much tabtrial takes on. Work past a limit is refused before it starts."""

from tabtrial.core.errors import Problem
from tabtrial.core.machine import memory

CLASSES = 1_000
COLUMNS = 5_000
VARIANTS = 2_000  # In one study.
WEIGHTS = 20_000_000  # In one network.
LINE_CHARACTERS = 4_000_000

# Curves, the rate search and early stopping score at most this many rows of a fold.
SCORED_TRAINING_ROWS = 1024
SCORED_VALIDATION_ROWS = 16_384

# Peak bytes in a stage, for each unit of its input.
BYTES_PER_CELL = 64
BYTES_PER_FEATURE_VALUE = 20
BYTES_PER_PREDICTION = 8
BYTES_PER_ACTIVATION = 16
BYTES_PER_WEIGHT = 12
BYTES_PER_SOURCE_BYTE = 4
BYTES_PER_PARSED_BYTE = 16  # JSON and ARFF pass through Python's objects.


def require_memory(needed: float, what: str, remedy: str) -> None:
    if needed > (available := memory()):
        raise Problem(
            f"{what} would need {needed / 1e9:,.1f} GB of memory or more, "
            f"and there is {available / 1e9:,.1f} GB. {remedy}"
        )


def require_columns(count: int, file: str) -> None:
    if count > COLUMNS:
        raise Problem(
            f"{file}: {count:,} columns are more than the limit of {COLUMNS:,}. "
            "Remove some from the file."
        )


def require_source_size(size: int, name: str, growth: int = BYTES_PER_SOURCE_BYTE) -> None:
    """Refuse a download, or an archive's content, that could never be read into memory."""
    what = f"{name}: a table of {size / 1e9:,.1f} GB"
    require_memory(size * growth, what, "Point data.source at a sample of its rows.")
