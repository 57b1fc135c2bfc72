// The frame around the views: navigation, the theme, and the state of the connection.

import { h, show } from "./dom.js";
import { zoneName } from "./format.js";
import { hub, watchHub } from "./hub.js";
import { icon } from "./parts/icons.js";
import { answers } from "./views/answers.js";
import { cameras } from "./views/cameras.js";
import { draw } from "./views/draw.js";
import { journey } from "./views/journey.js";
import { matches } from "./views/matches.js";
import { review } from "./views/review.js";
import { search } from "./views/search.js";
import { site } from "./views/site.js";

const TABS = { matches, review, answers, search, site, cameras };
const VIEWS = new Map(Object.entries({ ...TABS, draw, journey }));
const THEMES = ["system", "light", "dark"];
const [main, nav, banner, zone, link, theme, leave] = "main nav #banner #zone #link #theme #leave"
  .split(" ")
  .map((selector) => document.querySelector(selector));
const titled = (name) => name[0].toUpperCase() + name.slice(1);
let leaving = null;

function route() {
  if (!hub.status) return;
  const [path, parameters] = location.hash.slice(2).split("?");
  const name = VIEWS.has(path) ? path : "matches";
  leaving?.abort();
  leaving = new AbortController();
  document.title = `${titled(name)} · passerby`;
  for (const tab of nav.children) tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
  show(main, VIEWS.get(name)(new URLSearchParams(parameters), leaving.signal));
  if (!main.contains(document.activeElement)) main.focus();
  scrollTo(0, 0);
  // Back returns to where the user had scrolled, once there is something to scroll.
  const top = history.state?.top;
  main.addEventListener("loaded", () => top && scrollTo(0, top), {
    once: true,
    signal: leaving.signal,
  });
}

function showConnection() {
  const state = !hub.connected ? "Offline" : hub.status.recorded ? "Replay" : "Live";
  link.className = `light ${{ Offline: "bad", Replay: "", Live: "good" }[state]}`;
  if (link.textContent !== state) link.textContent = state;
  const trouble = hub.connected
    ? hub.status.trouble && `The hub needs attention: ${hub.status.trouble}`
    : "The hub does not answer. Check that passerby is still running; this page reconnects by itself.";
  if (banner.textContent !== trouble) banner.textContent = trouble;
  banner.hidden = !trouble;
  nav.lastChild.classList.toggle(
    "alarm",
    state === "Live" && hub.status.cameras.some((camera) => !camera.up && !camera.finished),
  );
  if (hub.status)
    zone.textContent = hub.status.origin ? "Times from the start" : `Times in ${zoneName()}`;
  if (!leaving) route();
}

function useTheme(name) {
  localStorage.theme = document.documentElement.dataset.theme = name;
  theme.title = theme.ariaLabel = `Theme: ${name}`;
  show(theme, icon(name));
}

show(
  nav,
  Object.keys(TABS).map((name) => h("a", { href: `#/${name}` }, icon(name), titled(name))),
);
useTheme(THEMES.includes(localStorage.theme) ? localStorage.theme : "system");
theme.onclick = () => useTheme(THEMES[(THEMES.indexOf(localStorage.theme) + 1) % THEMES.length]);
show(leave, icon("leave"));
history.scrollRestoration = "manual";
main.addEventListener("click", () => history.replaceState({ top: scrollY }, ""));
addEventListener("hashchange", route);
hub.addEventListener("status", showConnection);
watchHub();
