// Panels about the ways through a site: direct routes, times in each camera, and from A to B.

import { get, query } from "../api.js";
import { h } from "../dom.js";
import { count, duration, number, percent, share } from "../format.js";
import { siteMap } from "./map.js";
import { choice, csv, fact, field, length, note, panel, table } from "./panels.js";
import { region } from "./states.js";

const MOST_ROWS = 12;

export const middleHalf = ({ low, high }) => `half between ${duration(low)} and ${duration(high)}`;
const clipped = (name) => h("span.clip", { title: name }, name);

/** Rows of [name, how many, quartiles of seconds]. */
function timesTable(titles, rows) {
  const shown = rows.slice(0, MOST_ROWS);
  const longest = Math.max(...shown.map(([, , seconds]) => seconds.high));
  const spread = ({ low, median, high }) =>
    h(
      "span.quartiles",
      { title: middleHalf({ low, high }) },
      h("i", { style: { left: share(low, longest), width: share(high - low, longest) } }),
      h("b", { style: { left: share(median, longest) } }),
    );
  return [
    table(
      [...titles, "Middle half"],
      shown.map(([name, times, seconds]) => [
        h("span.names", null, name),
        number(times),
        duration(seconds.median),
        spread(seconds),
      ]),
    ),
    rows.length > MOST_ROWS &&
      note(`The busiest ${MOST_ROWS} of ${number(rows.length)}. The CSV has them all.`),
  ];
}

function trafficPanels(traffic, asked) {
  const dwells = traffic.dwells
    .filter((dwell) => dwell.seconds)
    .toSorted((a, b) => b.visits - a.visits)
    .map((dwell) => [clipped(dwell.camera), dwell.visits, dwell.seconds]);
  const routes = traffic.flows.map((flow) => [
    [clipped(flow.origin), " → ", clipped(flow.destination)],
    flow.count,
    flow.seconds,
  ]);
  return (
    dwells.length > 0 && [
      panel("tall", "Flows and typical transit times", null, siteMap(traffic)),
      panel(
        "routes",
        "Routes",
        csv("flows", asked),
        routes.length
          ? timesTable(["From → to", "Moves", "Transit"], routes)
          : h("p.muted", null, "Nobody has been followed from one camera to another yet."),
      ),
      panel(
        "dwells",
        "Time in each camera",
        csv("dwells", asked),
        timesTable(["Camera", "Visits", "Dwell"], dwells),
      ),
      h(
        ".paging.wide",
        null,
        traffic.share < 1 &&
          note(`Flows and times come from a sample of ${percent(traffic.share)}, scaled up.`),
        csv("tracks", asked, "Every track as CSV"),
      ),
    ]
  );
}

/** A part of the view that loads by itself, so that the rest need not wait for it. */
function lazyRegion(className, load, signal) {
  return Object.assign(region(load, signal, null), { className });
}

/** `asking` gives the range as it is at each refresh. */
export const trafficPart = (asking, signal) =>
  lazyRegion("panels", async () => trafficPanels(await get("traffic", asking()), asking()), signal);

/** A place is [camera], [camera, zone] or [camera, line, direction]. */
export function getTransit(asked, origin, destination) {
  const names = Object.entries({ origin, destination }).flatMap(([end, place]) =>
    place.map((name) => [end, name]),
  );
  return get(`transit${query(asked)}&${new URLSearchParams(names)}`);
}

const placeName = ([camera, name, direction]) =>
  name ? `${name}${direction ? ` ${direction}` : ""} (${camera})` : `camera ${camera}`;

/** `ends` are the origin and the destination to start with. */
export function transitPart(asking, places, ends, signal) {
  const load = async () => {
    const found = await getTransit(asking(), ...ends);
    return found.count
      ? [
          h(
            "dl.facts",
            null,
            fact("Median", length(found.median_seconds)),
            fact("90% within", length(found.p90_seconds)),
            fact("Followed", `${Math.round(100 * found.share)}%`),
          ),
          note(
            `${count(found.count, "trip")}. People who were at the start: ${number(found.people)}.`,
            found.share < 1 && " The others went elsewhere, or were not recognised.",
          ),
        ]
      : h("p.muted", null, "Nobody was followed from the one to the other.");
  };
  const result = lazyRegion("result", load, signal);
  const names = places.map(placeName);
  const pick = (label, end) =>
    field(
      label,
      choice(label, names, names.indexOf(placeName(ends[end])), (at) => {
        ends[end] = places[at];
        result.refresh();
      }),
    );
  const form = h(".ends", null, pick("From", 0), pick("To", 1));
  const element = panel("transit", "Time from one place to another", null, form, result);
  return Object.assign(element, { refresh: result.refresh });
}
