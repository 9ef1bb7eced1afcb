"""scikit-learn estimators, which evolve a network on a table."""

import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from evotape.experiments.runs.commands import run
from evotape.experiments.saved.predict import answers_to, sheet_for
from evotape.experiments.tables.frames import is_frame, table_in_memory
from evotape.experiments.tables.sheet import Reading
from evotape.experiments.tables.target import ROWS_MIN
from evotape.kernel.formats.cells import clean, is_no_number, is_number, label_key, parse
from evotape.kernel.numeric.arrays import Array
from evotape.replay.optional import import_extra
from evotape.replay.read.tape import StrPath

import_extra("sklearn", "sklearn")

import joblib  # noqa: E402
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils import multiclass, validation  # noqa: E402


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        generations: int | None = None,
        evaluations: int | None = None,
        patience: int | None = None,
        population: int | None = None,
        settings: Mapping[str, Any] | None = None,
        tapes: StrPath | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        """The first four are the options of `evotape.run`, and `settings` is its `set`.

        With the folder `tapes`, each fit records a new tape there, whose path is `tape_`.
        """
        self.generations, self.evaluations, self.patience = generations, evaluations, patience
        self.population, self.settings, self.tapes = population, settings, tapes
        self.n_jobs, self.random_state = n_jobs, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, x: Any, reset: bool) -> Any:
        """A data frame keeps its names, and may have text. All else must be numbers."""
        is_named = is_frame(x) and all(isinstance(name, str) for name in x.columns)
        return validation.validate_data(
            self, x, reset=reset, skip_check_array=is_named, ensure_all_finite="allow-nan"
        )

    def _targets(self, x: Any, y: Any, dtype: Any) -> Array:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        y = validation.check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
        validation.check_consistent_length(x, y)
        if len(y) < ROWS_MIN:
            raise ValueError(f"n_samples={len(y)} is too few; evotape needs {ROWS_MIN}")
        return np.asarray(validation.column_or_1d(y, warn=True))

    def _evolve(self, x: Any, y: Array, problem: str) -> Self:
        """A quarter of the rows choose the champion, and none are kept back for a test."""
        names = list(x.columns) if is_frame(x) else [str(n + 1) for n in range(x.shape[1])]
        seed = int(validation.check_random_state(self.random_state).randint(2**31 - 1))
        self.tape_ = (
            None if self.tapes is None else Path(self.tapes, f"fit-{uuid.uuid4().hex}.tape")
        )
        result = run(
            (x, y),
            problem=problem,
            test=False,
            numeric=None if is_frame(x) else names,
            generations=self.generations,
            evaluations=self.evaluations,
            patience=self.patience,
            population=self.population,
            set=self.settings,
            workers=joblib.effective_n_jobs(self.n_jobs),
            seed=seed,
            split_seed=seed,
            out=self.tape_,
            record=self.tape_ is not None,
        )
        self.champion_: Any = result.champion
        self.report_, self.digest_ = result.report, result.digest
        return self

    def _answers(self, x: Any) -> Array:
        validation.check_is_fitted(self)
        table = table_in_memory(self._checked(x, reset=False))
        return answers_to(self.champion_, sheet_for(self.champion_, table, Reading()), None)


class EvotapeClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A network for classes, whose structure is evolved. `champion_` is that network."""

    def fit(self, X: Any, y: Any) -> Self:
        x = self._checked(X, reset=True)
        multiclass.check_classification_targets(y := self._targets(x, y, None))
        self.classes_, positions = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, so there is nothing to learn")
        labels = [clean(str(each)) for each in self.classes_.tolist()]
        # A table takes Yes and YES for one class, and so it does 1 and 1.0.
        keys = {parse(each, ".") if is_number(each) else label_key(each) for each in labels}
        if len(keys - {None}) < len(labels) or any(map(is_no_number, labels)):
            labels = [f"class {nth}" for nth in range(len(labels))]
        self._evolve(x, np.array(labels)[positions], "classification")
        self._order = [self.champion_.classes.index(each) for each in labels]
        return self

    def predict_proba(self, X: Any) -> Array:
        return self._answers(X)[:, self._order]

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class EvotapeRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A network for a number, whose structure is evolved. `champion_` is that network."""

    def fit(self, X: Any, y: Any) -> Self:
        x = self._checked(X, reset=True)
        return self._evolve(x, self._targets(x, y, np.float64), "regression")

    def predict(self, X: Any) -> Array:
        return self._answers(X)[:, 0]
