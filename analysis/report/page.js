const part = (id) => document.getElementById(id);

const CONFIG = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]] };

async function drawCharts() {
  const places = document.querySelectorAll(".chart");
  for (const [at, figure] of JSON.parse(part("figures").textContent).entries()) {
    const { data, layout } = JSON.parse(figure);
    await Plotly.newPlot(places[at], data, layout, CONFIG);
  }
}

function showAncestor(step) {
  part("picture").innerHTML = step.picture; // its names were escaped when it was drawn
  part("who").textContent = step.title;
  part("score").textContent = `Fitness ${step.fitness}` + (step.gain && `, gain ${step.gain}`);
  part("causes").textContent = step.causes.join(", ");
  part("changes").replaceChildren(
    ...step.changes.map((words) => Object.assign(document.createElement("li"), { textContent: words })),
  );
}

async function startSlider(section) {
  const bytes = Uint8Array.from(atob(section.dataset.steps), (letter) => letter.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const steps = await new Response(unpacked).json();
  const slider = section.querySelector("input");
  slider.max = steps.length - 1;
  slider.oninput = () => showAncestor(steps[slider.value]);
  slider.value = slider.max;
  slider.oninput();
}

Promise.all([drawCharts(), part("ancestry") && startSlider(part("ancestry"))]).then(() => {
  document.body.dataset.ready = "true";
});
