"""A table: tell apples apart, save the champion, and predict. The apples are made up."""

from pathlib import Path

import evotape

apples = Path(__file__).with_name("apples.csv")
result = evotape.run(apples, target="variety", ignore="price", generations=100, seed=1)
print("test:", result.report["test"])

saved = evotape.export(result.path, out=result.path.with_suffix(".json"))
print(evotape.predict(saved, apples)[0])
