// The slider along the champion's ancestors, and their picture with its zoom, pan and picking.

const part = (id) => document.getElementById(id);
const CHANGES_SHOWN = 12;
const LEGIBLE = 0.85; // the least zoom at which the labels can be read
const view = { packed: null, zoom: null, picked: "" }; // the zoom is null until the reader sets one

function list(element, lines) {
  element.replaceChildren(...lines.map((words) => Object.assign(document.createElement("li"), { textContent: words })));
}

function showStep(step) {
  const box = part("picture");
  const { scrollLeft, scrollTop } = box;
  box.innerHTML = step.picture; // its names were escaped when it was drawn
  resize();
  box.scrollTo(scrollLeft, scrollTop);
  for (const [id, words] of Object.entries({ who: step.title, score: step.score, merged: step.merged, causes: step.causes })) {
    part(id).textContent = words;
  }
  const rest = step.changes.slice(CHANGES_SHOWN);
  list(part("changes"), step.changes.slice(0, CHANGES_SHOWN));
  list(part("more").querySelector("ul"), rest);
  part("more").querySelector("summary").textContent = `${rest.length} smaller changes`;
  part("more").hidden = !rest.length;
  const neurons = [...box.querySelectorAll("[data-node]")].map(({ dataset }) => new Option(dataset.name, dataset.node));
  part("neuron").replaceChildren(new Option("All links", ""), ...neurons);
  pick(view.picked);
}

function fittingZoom() {
  const box = part("picture");
  const { width, height } = box.firstChild.viewBox.baseVal;
  return Math.min((box.offsetWidth - 20) / width, (box.offsetHeight - 4) / height, 1.4);
}

const currentZoom = () => view.zoom ?? Math.max(fittingZoom(), LEGIBLE);

function resize() {
  const svg = part("picture").firstChild;
  Object.assign(svg.style, { maxWidth: "none", width: `${svg.viewBox.baseVal.width * currentZoom()}px` });
}

// The point that is x and y from the box's corner stays where it is.
function zoomTo(zoom, x = part("picture").clientWidth / 2, y = part("picture").clientHeight / 2) {
  const box = part("picture");
  const [before, left, top] = [currentZoom(), box.scrollLeft, box.scrollTop];
  view.zoom = Math.min(Math.max(zoom, fittingZoom()), 5);
  resize();
  box.scrollTo(((left + x) * view.zoom) / before - x, ((top + y) * view.zoom) / before - y);
}

function pick(node) {
  const box = part("picture");
  const neuron = (id) => box.querySelector(`[data-node="${id}"]`);
  const isThere = Boolean(neuron(node));
  const links = [...box.querySelectorAll(`[data-source="${node}"], [data-target="${node}"]`)].reverse(); // the strongest first
  view.picked = node;
  part("neuron").value = isThere ? node : "";
  box.classList.toggle("picking", isThere);
  box.querySelectorAll(".picked").forEach((each) => each.classList.remove("picked"));
  neuron(node)?.classList.add("picked");
  const lines = links.map((link) => {
    const ends = [neuron(link.dataset.source), neuron(link.dataset.target)];
    for (const each of [link, ...ends]) each.classList.add("picked");
    return `${ends.map((end) => end.dataset.name).join(" → ")}, ${link.textContent}`;
  });
  list(part("links"), lines);
}

function listenToPicture() {
  const box = part("picture");
  let dragged = 0;
  part("zoom-in").onclick = () => zoomTo(currentZoom() * 1.4);
  part("zoom-out").onclick = () => zoomTo(currentZoom() / 1.4);
  part("zoom-fit").onclick = () => zoomTo(0);
  part("neuron").onchange = ({ target }) => {
    pick(target.value);
    box.querySelector(`[data-node="${target.value}"]`)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  box.onwheel = (event) => {
    if (!event.ctrlKey) return; // which a pinch on a touchpad sets too
    event.preventDefault();
    const { left, top } = box.getBoundingClientRect();
    zoomTo(currentZoom() * Math.exp(-event.deltaY / 300), event.clientX - left, event.clientY - top);
  };
  // A finger pans by scrolling, and a mouse by dragging.
  box.onmousedown = () => (dragged = 0);
  box.onmousemove = ({ buttons, movementX, movementY }) => {
    if (buttons !== 1) return;
    dragged += Math.abs(movementX) + Math.abs(movementY);
    box.scrollBy(-movementX, -movementY);
  };
  box.onclick = ({ target }) => {
    const node = target.closest("[data-node]")?.dataset.node ?? "";
    if (dragged < 4) pick(node === view.picked ? "" : node);
  };
}

async function showAncestors() {
  const packed = part("ancestry")?.dataset.steps;
  if (!packed || packed === view.packed) return;
  view.packed = packed;
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const steps = await new Response(unpacked).json();
  const slider = part("slider");
  Object.assign(slider, { max: steps.length - 1, hidden: steps.length < 2 });
  slider.value = slider.max;
  slider.oninput = () => showStep(steps[slider.value]);
  listenToPicture();
  slider.oninput();
}
