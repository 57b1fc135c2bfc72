// The site in figures, for any days and beside earlier ones: visitors, lines, zones and times.

import { get, query } from "../api.js";
import { h, show } from "../dom.js";
import { day, duration, minute, moment, number, secondsBetween, zoneName } from "../format.js";
import { hub } from "../hub.js";
import { barChart, weekGrid } from "../parts/chart.js";
import { amount, choice, csv, figure, length, note, panel, table } from "../parts/panels.js";
import { EARLIER, earlierOf, rangeControls, rangeOf } from "../parts/range.js";
import { empty, heading, region } from "../parts/states.js";
import { getTransit, middleHalf, trafficPart, transitPart } from "../parts/traffic.js";

const REFRESH_MS = 15000; // the figures cost too much to follow each event
const COMPARABLE = 0.9; // two ranges are compared if they were watched about as long

const spanText = ({ since, until }) =>
  new Intl.DateTimeFormat(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
    timeZone: zoneName(),
  }).formatRange(new Date(since), new Date(until));
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Everything that the report counts by period. */
function measures({ visitors, lines, zones }) {
  const of = ({ name, camera, watched }, what, series) => ({
    name: `${name}: ${what} (${camera})`,
    watched,
    ...series,
  });
  return [
    { name: "Visitors", watched: visitors.watched, ...visitors.estimate },
    ...lines.flatMap((line) => [of(line, "in", line.inward), of(line, "out", line.outward)]),
    ...zones.map((zone) => of(zone, "people", zone.people)),
  ];
}

/** How a total has changed, unless gaps in either range would make that mislead. */
function change(measure, earlier) {
  const uptime = ({ values, watched }) => sum(watched.filter((_, at) => values[at] !== null));
  if (!earlier?.total || measure.total === null) return null;
  const [less, more] = [uptime(measure), uptime(earlier)].sort((a, b) => a - b);
  if (less < COMPARABLE * more) return null;
  const percent = Math.round(100 * (measure.total / earlier.total - 1));
  return h(
    `span.chip${percent > 0 ? ".good" : percent < 0 ? ".warn" : ""}`,
    { title: `It was ${number(earlier.total)}` },
    `${percent > 0 ? "+" : percent < 0 ? "−" : "±"}${Math.abs(percent)}%`,
  );
}

const shapeName = ({ name, camera }, mark) =>
  h(
    "a.names",
    { href: `#/draw${query({ camera })}`, title: `${name} (${camera})` },
    h("span.clip", null, name),
    h("span.muted.small.clip", null, camera, mark && ` · ${mark}`),
  );

/** An element that shows part of /api/now, and follows it. */
function present(view, draw) {
  const element = h("span");
  view.followers.push(() => view.now && show(element, draw(view.now)));
  view.followers.at(-1)();
  return element;
}

function inZone(zone, { zones }) {
  const { persons } = zones.find((z) => z.camera === zone.camera && z.name === zone.name) ?? {};
  if (!persons?.length) return amount(persons?.length);
  const links = persons.map((person) =>
    h("a", { href: `#/journey?person=${person}`, title: `Person ${person}` }, `#${person}`),
  );
  return [number(persons.length), h("span.persons.muted.small", null, links)];
}

function shapePanels(view, report, dwells, changes) {
  const { lines, zones } = report;
  const live = !hub.status.recorded;
  const compared = changes.some(Boolean);
  const lineRows = lines.map((line, at) => [
    shapeName(line, line.entrance && "into the site"),
    [amount(line.inward.total), compared && " ", changes[1 + 2 * at]],
    amount(line.outward.total),
    amount(line.people_in),
    amount(line.people_out),
  ]);
  const zoneRows = zones.map((zone, at) => [
    shapeName(zone, zone.staff_only && "staff only"),
    live && present(view, (now) => inZone(zone, now)),
    [amount(zone.people.total), compared && " ", changes[1 + 2 * lines.length + at]],
    length(dwells[at]?.median_seconds),
    length(dwells[at]?.p90_seconds),
  ]);
  return [
    lines.length > 0 &&
      panel(
        "lines",
        "Lines",
        csv("report", view.asked),
        table(["Crossings", "In", "Out", "People in", "People out"], lineRows),
        live &&
          !lines.some((line) => line.entrance) &&
          note("Mark a line as an entrance to see how many are inside."),
      ),
    zones.length > 0 &&
      panel(
        "zones",
        "Zones",
        csv("zones", view.asked),
        table(["Stays", live && "Now", "People", "Median", "90% within"], zoneRows),
      ),
    lines.length + zones.length === 0 &&
      panel(
        "wide.invitation",
        "Count a door, or time a queue",
        h("a.button", { href: "#/draw" }, "Draw lines and zones"),
        h("p.muted", null, "Lines and zones that you draw now count the past too."),
      ),
  ];
}

/** The chart and the week of the measure that the user has chosen. */
function chartPanel(view, report, current, earlier) {
  const { starts, step } = report;
  const body = h("");
  const names = current.map(({ name }) => name);
  const draw = (at) => {
    view.measure = names[at];
    const { week, ...series } = current[at];
    const comparison = { earlier: earlier[at]?.values, earlierName: EARLIER[view.earlier] };
    show(
      body,
      barChart({ starts, step, ...series, ...comparison }),
      secondsBetween(report.since, report.until) > 2 * 86400 &&
        week.some(Boolean) && [h("h2", null, "An average hour, by weekday"), weekGrid(week)],
    );
  };
  const chosen = Math.max(names.indexOf(view.measure), 0);
  draw(chosen);
  const title = [names.length > 1 ? choice("Measure", names, chosen, draw) : names, ` per ${step}`];
  return starts.length > 1 && panel("wide", title, csv("report", view.asked), body);
}

function occupancyPanel({ times, inside }) {
  const from = inside.findIndex((count) => count !== null);
  return (
    from >= 0 &&
    panel(
      "occupancy",
      "People inside",
      h("span.muted", null, `${number(Math.max(...inside))} at most`),
      barChart({ starts: times.slice(from), step: "minute", values: inside.slice(from) }),
    )
  );
}

function headline(view, report, visitorChange, stay) {
  const { estimate, low, high } = report.visitors;
  const most = Math.max(...estimate.values);
  const busiest = report.starts[estimate.values.indexOf(most)];
  const byDay = report.step === "day";
  return h(
    "dl.figures",
    null,
    report.lines.some((line) => line.entrance) &&
      !hub.status.recorded &&
      figure(
        "Inside now",
        present(view, (now) => amount(now.inside)),
        present(view, (now) => (now.inside === null ? "an entrance's camera is down" : "people")),
      ),
    figure(
      "Visitors",
      [amount(estimate.total), " ", visitorChange],
      "different people",
      low < high && `, likely ${number(low)} to ${number(high)}`,
    ),
    most >= 1 &&
      report.starts.length > 1 &&
      figure(
        `Busiest ${report.step}`,
        number(most),
        `visitors, ${byDay ? day(busiest) : moment(busiest, minute)}`,
      ),
    stay,
  );
}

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

/** They keep their elements, and so the user's choices, from one refresh to the next. */
function laterParts(view, { lines, zones }, signal) {
  const places = [
    ...lines.flatMap(({ camera, name }) => ["in", "out"].map((way) => [camera, name, way])),
    ...zones.map(({ camera, name }) => [camera, name]),
    ...hub.status.cameras.map(({ name }) => [name]),
  ];
  const ends = [places[0], places[(zones.length && 2 * lines.length) || 1]];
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
  const [current, earlier] = [measures(report), before ? measures(before) : []];
  if (current.length === 1 && !current[0].total && !stay)
    return empty(
      "site",
      "Nobody in this period",
      "Visitors, flows and dwell times appear here once the cameras have seen people.",
    );
  const changes = current.map((measure, at) => change(measure, earlier[at]));
  const [transit, traffic] = laterParts(view, report, signal);
  return [
    headline(view, report, changes[0], stay),
    h(
      ".panels",
      null,
      chartPanel(view, report, current, earlier),
      shapePanels(view, report, dwells, changes),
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
