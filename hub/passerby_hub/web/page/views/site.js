// The site in figures, for any days and beside earlier ones: visitors, lines, zones and times.

import { get, query } from "../api.js";
import { h } from "../dom.js";
import { duration, secondsBetween, zoneName } from "../format.js";
import { hub } from "../hub.js";
import { figure } from "../parts/panels.js";
import { earlierOf, rangeControls, rangeOf } from "../parts/range.js";
import { chartPanel, compare, headline, occupancyPanel, shapePanels } from "../parts/report.js";
import { empty, heading, region } from "../parts/states.js";
import { getTransit, middleHalf, trafficPart, transitPart } from "../parts/traffic.js";

const REFRESH_MS = 15000; // the figures cost too much to follow each event

const spanText = ({ since, until }) =>
  new Intl.DateTimeFormat(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
    timeZone: zoneName(),
  }).formatRange(new Date(since), new Date(until));

/** From coming in to going out; failing that, from first sight to last. */
async function typicalStay(asked, lines) {
  const entrances = lines.filter((line) => line.entrance);
  const busiest = (side, direction) => {
    const [{ camera, name }] = entrances.toSorted((a, b) => b[side].total - a[side].total);
    return [camera, name, direction];
  };
  const ends = entrances.length > 0 && [busiest("inward", "in"), busiest("outward", "out")];
  const found = ends && (await getTransit(asked, ...ends));
  if (found?.count)
    return figure("Typical stay", duration(found.median_seconds), "from coming in to going out");
  const { stay } = await get("traffic", asked);
  return stay && figure("Typical stay", duration(stay.median), middleHalf(stay));
}

/** These load by themselves, and keep the user's choices from one refresh to the next. */
function travelParts(view, { lines, zones }, signal) {
  const places = [
    ...lines.flatMap(({ camera, name }) => ["in", "out"].map((way) => [camera, name, way])),
    ...zones.map(({ camera, name }) => [camera, name]),
    ...hub.status.cameras.map(({ name }) => [name]),
  ];
  const [origin, ...others] = places;
  const isZone = (place) => place.length === 2;
  const ends = [origin, others.find(isZone) ?? others[0]];
  const asking = () => view.asked;
  view.parts?.forEach((part) => part?.refresh());
  return (view.parts ??= [
    ends[1] && transitPart(asking, places, ends, signal),
    trafficPart(asking, signal),
  ]);
}

async function figures(view, signal) {
  const { asked } = view;
  const reporting = get("report", asked);
  const [report, before, dwells, occupancy, stay] = await Promise.all([
    reporting,
    !hub.status.origin && get("report", { ...asked, earlier: view.earlier }),
    get("dwell", asked),
    reporting.then(
      ({ since, until }) => secondsBetween(since, until) <= 2 * 86400 && get("occupancy", asked),
    ),
    reporting.then(({ lines }) => typicalStay(asked, lines)),
  ]);
  view.followers = [];
  view.controls.showStaff(report.staff);
  view.range.textContent = hub.status.origin
    ? "Who came, where they went, and how long they stayed."
    : `${spanText(report)} (${zoneName()})`;
  const measures = compare(report, before);
  if (measures.size === 1 && !report.visitors.estimate.total && !stay)
    return empty(
      "site",
      "Nobody in this period",
      "Visitors, flows and dwell times appear here once the cameras have seen people.",
    );
  const [transit, traffic] = travelParts(view, report, signal);
  return [
    headline(view, report, measures, stay),
    h(
      ".panels",
      null,
      chartPanel(view, report, measures),
      shapePanels(view, report, dwells, measures),
      occupancy && occupancyPanel(occupancy),
      transit,
    ),
    traffic,
  ];
}

export function site(parameters, signal) {
  const view = { range: h("span"), followers: [] };
  async function followNow() {
    if (hub.status.recorded) return;
    view.now = await get("now", { staff: view.asked.staff }).catch(() => view.now);
    view.followers.forEach((follow) => follow());
  }
  function load() {
    Object.assign(view, { asked: rangeOf(parameters), earlier: earlierOf(parameters) });
    followNow();
    return figures(view, signal);
  }
  view.controls = rangeControls(parameters, () => content.refresh());
  const content = region(load, signal, null);
  const isBusy = () => document.hidden || document.activeElement.matches(".region select");
  const timer = setInterval(() => isBusy() || content.refresh(), REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  hub.addEventListener("status", followNow, { signal });
  return [
    heading(
      "Site",
      view.range,
      h("a.button", { href: "#/draw" }, "Lines and zones"),
      h("button", { onclick: () => print() }, "Print"),
    ),
    view.controls,
    content,
  ];
}
