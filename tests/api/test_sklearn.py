import numpy as np
import pandas
import pytest

import evotape
from support.runs import ROOT

pytest.importorskip("sklearn")
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from evotape.sklearn import EvotapeClassifier, EvotapeRegressor

APPLES = pandas.read_csv(ROOT / "examples" / "apples.csv")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [EvotapeClassifier, EvotapeRegressor])
def test_it_passes_scikit_learns_checks(kind):
    results = check_estimator(kind(generations=2), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_it_works_in_a_pipeline_and_a_search_and_keeps_a_tape_of_each_fit(tmp_path):
    model = EvotapeRegressor(generations=2, tapes="fits", random_state=0)
    grid = {"evotaperegressor__population": [4, 8]}
    search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=2)
    search.fit(APPLES[["weight_g", "sugar", "acidity"]], APPLES["price"])
    fitted = search.best_estimator_[-1]
    assert search.best_score_ > 0.3 and len(list(tmp_path.glob("fits/*.tape"))) == 5
    assert evotape.verify(fitted.tape_) and evotape.info(fitted.tape_).digest == fitted.digest_


def test_a_data_frame_may_have_text_and_gaps():
    x, y = APPLES.drop(columns=["variety", "id"]), APPLES["variety"]
    assert cross_val_score(EvotapeClassifier(generations=3, random_state=0), x, y, cv=2).min() > 0.7


@pytest.mark.parametrize(
    "labels", [["Yes", "YES"], ["1", "1.0"], ["", "NA"], [False, True], [7, -3]]
)
def test_labels_come_back_as_they_were_given(labels):
    x = np.random.default_rng(0).normal(size=(40, 2))
    x[:, 0] += np.sign(x[:, 0])
    y = np.array(labels)[(x[:, 0] > 0).astype(int)]
    assert (
        EvotapeClassifier(generations=2, random_state=0).fit(x, y).predict(x).tolist() == y.tolist()
    )
