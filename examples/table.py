"""A table: tell apples apart, save the champion, and predict. The apples are made up."""

from pathlib import Path

import evotape

apples = Path(__file__).with_name("apples.csv")
result = evotape.run(apples, target="variety", ignore="price", generations=100, seed=1)
print("test:", result.report["test"])

apple = {"weight_g": 166, "sugar": 12.0, "acidity": 0.47, "skin": "yellow", "orchard": "south"}
print(dict(zip(result.champion.classes, result.champion.activate(apple).tolist(), strict=True)))

saved = evotape.export(result.path, out=result.path.with_suffix(".json"))
print(evotape.predict(saved, apples)[0])
