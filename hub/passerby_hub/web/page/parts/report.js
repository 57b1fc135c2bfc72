// The Site view's headline, and its panels of counts. `view` is that view's state.

import { query } from "../api.js";
import { h, show } from "../dom.js";
import { day, minute, moment, number, secondsBetween } from "../format.js";
import { hub } from "../hub.js";
import { barChart, weekGrid } from "./chart.js";
import { amount, choice, csv, figure, length, note, panel, table } from "./panels.js";
import { EARLIER } from "./range.js";

const COMPARABLE = 0.9; // two ranges are compared if they were watched about as long

const sum = (values) => values.reduce((a, b) => a + b, 0);

/** Everything that the report counts by period. */
function measuresOf({ visitors, lines, zones }) {
  const of = ({ name, camera, watched }, what, series) => ({
    name: `${name}: ${what} (${camera})`,
    watched,
    series,
  });
  return [
    { name: "Visitors", watched: visitors.watched, series: visitors.estimate },
    ...lines.flatMap((line) => [of(line, "in", line.inward), of(line, "out", line.outward)]),
    ...zones.map((zone) => of(zone, "people", zone.people)),
  ];
}

/** Maps each series of a report to its measure, which holds its `earlier` one if there is any. */
export function compare(report, before) {
  const old = before ? measuresOf(before) : [];
  const earlier = ({ name }) => old.find((measure) => measure.name === name);
  return new Map(measuresOf(report).map((now) => [now.series, { ...now, earlier: earlier(now) }]));
}

/** How a total has changed, unless gaps in either range would make that mislead. */
function change(measure) {
  const { series, earlier } = measure;
  if (!earlier?.series.total || series.total === null) return null;
  const uptime = ({ series, watched }) =>
    sum(watched.filter((_, at) => series.values[at] !== null));
  const [less, more] = [measure, earlier].map(uptime).sort((a, b) => a - b);
  if (less < COMPARABLE * more) return null;
  const percent = Math.round(100 * (series.total / earlier.series.total - 1));
  return h(
    `span.chip${percent > 0 ? ".good" : percent < 0 ? ".warn" : ""}`,
    { title: `It was ${number(earlier.series.total)}` },
    `${percent > 0 ? "+" : percent < 0 ? "−" : "±"}${Math.abs(percent)}%`,
  );
}

const total = (measure) => [amount(measure.series.total), " ", change(measure)];

const shapeName = ({ name, camera }, mark) =>
  h(
    "a.names",
    { href: `#/draw${query({ camera })}`, title: `${name} (${camera})` },
    h("span.clip", null, name),
    h("span.muted.small.clip", null, camera, mark && ` · ${mark}`),
  );

/** An element that shows part of /api/now, and follows it. */
function liveText(view, draw) {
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

export function shapePanels(view, report, dwells, measures) {
  const { lines, zones } = report;
  const live = !hub.status.recorded;
  const lineRows = lines.map((line) => [
    shapeName(line, line.entrance && "into the site"),
    total(measures.get(line.inward)),
    amount(line.outward.total),
    amount(line.people_in),
    amount(line.people_out),
  ]);
  const zoneRows = zones.map((zone, at) => [
    shapeName(zone, zone.staff_only && "staff only"),
    live && liveText(view, (now) => inZone(zone, now)),
    total(measures.get(zone.people)),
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
export function chartPanel(view, report, measures) {
  const { starts, step } = report;
  const body = h("");
  const all = [...measures.values()];
  const names = all.map(({ name }) => name);
  const draw = (at) => {
    view.measure = names[at];
    const { series, watched, earlier } = all[at];
    const { values, week } = series;
    const comparison = { earlier: earlier?.series.values, earlierName: EARLIER[view.earlier] };
    show(
      body,
      barChart({ starts, step, values, watched, ...comparison }),
      secondsBetween(report.since, report.until) > 2 * 86400 &&
        week.some(Boolean) && [h("h2", null, "An average hour, by weekday"), weekGrid(week)],
    );
  };
  const chosen = Math.max(names.indexOf(view.measure), 0);
  draw(chosen);
  const title = [names.length > 1 ? choice("Measure", names, chosen, draw) : names, ` per ${step}`];
  return starts.length > 1 && panel("wide", title, csv("report", view.asked), body);
}

export function occupancyPanel({ times, inside }) {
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

export function headline(view, report, measures, stay) {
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
        liveText(view, (now) => amount(now.inside)),
        liveText(view, (now) => (now.inside === null ? "an entrance's camera is down" : "people")),
      ),
    figure(
      "Visitors",
      total(measures.get(estimate)),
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
