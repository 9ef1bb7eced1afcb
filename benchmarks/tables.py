"""Three public tables, beside scikit-learn's linear model and MLP on the same rows.

    uv run --group benchmarks python benchmarks/tables.py [TABLE...]

Each figure is a mean over five splits: accuracy in per cent, or the root mean square error.
"""

import csv
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets, linear_model, neural_network
from timing import on_one_core

import evotape
from evotape.experiments.problems.resolve import load_task
from evotape.experiments.tables.splitting import TEST, TRAINING

TABLES = {"breast_cancer": "classification", "digits": "classification", "diabetes": "regression"}
SPLITS = range(5)
METHODS = {"default": {}, "descent": {"preset": "descent"}}


def write_table(name, folder):
    data, path = getattr(datasets, f"load_{name}")(), Path(folder, f"{name}.csv")
    with path.open("w", newline="") as file:
        rows = np.column_stack([data.data, data.target]).tolist()
        csv.writer(file).writerows([[*data.feature_names, "answer"], *rows])
    return path


def theirs(model, dataset, is_classes):
    """Its score, its weights and its seconds, on our standardised training and test rows."""
    x, y, started = dataset.inputs.T, dataset.targets, time.perf_counter()
    training, test = dataset.parts == TRAINING, dataset.parts == TEST
    mean, deviation = (0, 1) if is_classes else (y[training].mean(), y[training].std())
    with warnings.catch_warnings(action="ignore"):  # that the MLP has not converged
        model.fit(x[training], (y[training] - mean) / deviation)
    errors = model.predict(x[test]) * deviation + mean - y[test]
    score = 100 * np.mean(errors == 0) if is_classes else np.sqrt(np.mean(errors**2))
    weights = sum(np.size(each) for each in getattr(model, "coefs_", None) or [model.coef_])
    return score, weights, time.perf_counter() - started


def ours(path, options, is_classes):
    started = time.perf_counter()
    result = evotape.run(path, record=False, **options)
    score = result.report["test_score"] * (100 if is_classes else 1)
    return score, result.state.champion.size[1], time.perf_counter() - started


def one_split(path, problem, split, methods):
    options, is_classes = {"target": "answer", "problem": problem}, problem == "classification"
    options["split_seed"] = split
    dataset = load_task(path, options).task.dataset
    linear = linear_model.LogisticRegression if is_classes else linear_model.Ridge
    mlp = neural_network.MLPClassifier if is_classes else neural_network.MLPRegressor
    return {
        "linear": theirs(linear(max_iter=1000), dataset, is_classes),
        "MLP": theirs(mlp(random_state=split), dataset, is_classes),
        **{
            name: ours(path, options | {"seed": split} | own, is_classes)
            for name, own in methods.items()
        },
    }


def main(names, methods=METHODS, splits=SPLITS):
    print("| Table | Method | Test score | Weights | Seconds |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as folder, on_one_core():
        for name in names:
            path = write_table(name, folder)
            runs = [one_split(path, TABLES[name], split, methods) for split in splits]
            for method in runs[0]:
                score, weights, seconds = np.mean([run[method] for run in runs], axis=0)
                print(f"| {name} | {method} | {score:.1f} | {weights:,.0f} | {seconds:.1f} |")


if __name__ == "__main__":
    main(sys.argv[1:] or TABLES)
