// Draws the charts, and starts all else.

const CONFIG = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]] };
// A finger on a chart must scroll the page, so only a mouse drags to zoom.
const DRAG = matchMedia("(any-pointer: coarse)").matches ? false : "zoom";

function drawPanel(panel) {
  const [plain, logarithmic] = JSON.parse(panel.querySelector("script").textContent);
  const toggle = panel.querySelector("input");
  const isLog = Boolean(toggle.checked && logarithmic);
  const { data, layout } = JSON.parse(isLog ? logarithmic : plain);
  toggle.onchange = () => {
    toggle.dataset.chosen = "true";
    drawPanel(panel);
  };
  // While uirevision stays the same, new data leaves the reader's zoom alone.
  const kept = { uirevision: isLog ? "log" : "plain", dragmode: DRAG };
  return Plotly.react(panel.querySelector(".chart"), data, { ...layout, ...kept }, CONFIG);
}

async function drawAll() {
  for (const panel of document.querySelectorAll("figure")) await drawPanel(panel);
  await showAncestors();
}

keepingPlace(drawAll).then(() => {
  document.body.dataset.ready = "true";
  if (document.body.dataset.news) askForNews();
});
