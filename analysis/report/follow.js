// Keeps the page current from a script beside it, and the reader in their place.

const PAUSE_MS = 1000;
let lastNews = "";
let drawing = Promise.resolve();

function askForNews() {
  const script = document.createElement("script");
  script.src = `${document.body.dataset.news}?${Date.now()}`;
  script.onload = async () => {
    script.remove();
    await drawing;
    setTimeout(askForNews, PAUSE_MS);
  };
  script.onerror = reloadInPlace; // the news is gone, as the page itself has been written anew
  document.head.append(script);
}

function takeNews(content) {
  if (content === lastNews) return;
  lastNews = content;
  const news = new DOMParser().parseFromString(content, "text/html");
  const place = currentPlace();
  document.querySelector("header").replaceWith(news.querySelector("header"));
  merge(document.querySelector("main"), news.querySelector("main"), updateSection);
  goTo(place);
  drawing = drawAll();
}

// Children are known by their keys. Those that stay are updated, so they keep their state.
function merge(old, news, update) {
  const known = new Map([...old.children].map((child) => [child.dataset.key, child]));
  [...news.children].forEach((fresh, at) => {
    const child = known.get(fresh.dataset.key);
    known.delete(fresh.dataset.key);
    if (child) update(child, fresh);
    else old.insertBefore(fresh, old.children[at] ?? null);
  });
  known.forEach((child) => child.remove());
  old.className = news.className;
}

function updateSection(section, fresh) {
  const both = (selector) => [section.querySelector(selector), fresh.querySelector(selector)];
  section.className = fresh.className;
  for (const [old, news] of [both(".caption"), both("table")]) old?.replaceWith(news);
  const [ancestry, newAncestry] = both("#ancestry");
  if (ancestry) ancestry.dataset.steps = newAncestry.dataset.steps;
  merge(...both(".panels"), updatePanel);
}

function updatePanel(panel, fresh) {
  panel.querySelector("script").textContent = fresh.querySelector("script").textContent;
  panel.querySelector("label").hidden = fresh.querySelector("label").hidden;
  const toggle = panel.querySelector("input");
  if (!toggle.dataset.chosen) toggle.checked = fresh.querySelector("input").checked;
}

// The section at the top of the window, and how far it is from there.
function currentPlace() {
  const sections = [...document.querySelectorAll("section")];
  const first = scrollY > 0 && sections.find((each) => each.getBoundingClientRect().bottom > 0);
  return first && { key: first.dataset.key, top: first.getBoundingClientRect().top, scrollY };
}

function goTo(place) {
  if (!place) return;
  const section = [...document.querySelectorAll("section")].find((each) => each.dataset.key === place.key);
  if (section) scrollBy(0, section.getBoundingClientRect().top - place.top);
  else scrollTo(0, place.scrollY);
}

function reloadInPlace() {
  if (history.state?.news === document.body.dataset.news) return; // the page was moved without it
  history.scrollRestoration = "manual";
  history.replaceState({ place: currentPlace(), news: document.body.dataset.news }, "");
  location.reload();
}

// Drawing moves the sections a little, so the reader is put in their place before it and after.
async function keepingPlace(draw) {
  const place = history.state?.place;
  history.replaceState({ news: history.state?.news }, "");
  goTo(place);
  await draw();
  goTo(place);
  history.scrollRestoration = "auto";
}
