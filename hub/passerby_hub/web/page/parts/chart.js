// Counts over time as bars, and by hour of the week as a grid. What is not known is hatched.

import { h } from "../dom.js";
import { day, minute, moment, number, share } from "../format.js";

const WHOLE = 0.95; // of a period: a camera that worked for less gives too low a count
const MONDAY = Date.UTC(2024, 0, 1);
const weekday = new Intl.DateTimeFormat(undefined, { weekday: "short", timeZone: "UTC" }).format;
const hourOfDay = new Intl.DateTimeFormat(undefined, { hour: "numeric", timeZone: "UTC" }).format;

/** The least even round number at or above `value`, so that half of it is whole too. */
function roundTop(value) {
  const size = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return size * [2, 4, 6, 8, 10].find((lead) => lead * size >= value);
}

const key = (kind, label) => h("li", null, h(`i.${kind}`), label);

/** `earlier` has the values to compare with, and `watched` each period's share of uptime. */
export function barChart({ starts, step, values, watched = [], earlier = [], earlierName }) {
  const top = roundTop(Math.max(0, ...values, ...earlier));
  const dense = starts.length > 100 && step === "minute";
  const every = dense
    ? 12 * Math.ceil(starts.length / 60)
    : Math.ceil(starts.length / (innerWidth < 720 ? 4 : 8));
  const overDays = step === "hour" && starts.length > 48;
  const isPartial = (at) => values[at] !== null && watched[at] < WHOLE && step !== "minute";
  const columns = starts.map((start, at) => {
    const [value, before] = [values[at], earlier[at] ?? null];
    const title = [
      `${step === "day" ? day(start) : moment(start, minute)}: ${value === null ? "not known" : number(value)}`,
      isPartial(at) && `watched for ${Math.round(100 * watched[at])}% of it`,
      before !== null && `${number(before)} ${earlierName}`,
    ]
      .filter(Boolean)
      .join(", ");
    const labelled = overDays ? start.includes("T00:") && starts.length - at > 2 : at % every === 0;
    return h(
      value === null || isPartial(at) ? "li.gap" : "li",
      { title, "aria-label": title },
      value > 0 && h("i.column", { style: { height: share(value, top) } }),
      before > 0 && h("i.earlier", { style: { bottom: share(before, top) } }),
      labelled && h("span", null, step === "day" || overDays ? day(start) : minute(start)),
    );
  });
  const axis = [top, top / 2, 0].map((value) => h("span", null, number(value)));
  return [
    h(
      dense ? ".chart.dense" : ".chart",
      null,
      h(".axis", { "aria-hidden": "true" }, axis),
      h("ol", null, columns),
    ),
    h(
      "ul.legend.muted.small",
      null,
      earlier.some(Boolean) && key("earlier", earlierName),
      columns.some((column) => column.className) && key("gap", "not watched, or only in part"),
    ),
  ];
}

/** `week` has 168 means, from Monday 00:00. Hours in which nobody ever came are left out. */
export function weekGrid(week) {
  const days = [0, 1, 2, 3, 4, 5, 6];
  const all = Array.from({ length: 24 }, (_, hour) => hour);
  const busy = all.filter((hour) => days.some((n) => week[24 * n + hour] > 0));
  const hours = all.slice(busy[0], busy.at(-1) + 1);
  const most = Math.max(...week);
  const cell = (mean) =>
    h(
      mean === null ? "td.gap" : mean > 0.6 * most ? "td.strong" : "td",
      { style: { "--heat": share(mean, most) } },
      mean > 0 && (mean < 0.5 ? "<1" : number(mean)),
    );
  const titles = hours.map((hour) => h("th", { scope: "col" }, hourOfDay(MONDAY + hour * 3600e3)));
  const rows = days.map((n) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, weekday(MONDAY + n * 86400e3)),
      hours.map((hour) => cell(week[24 * n + hour])),
    ),
  );
  return h(
    ".scrolling",
    { tabindex: 0 },
    h("table.week", null, h("thead", null, h("tr", null, h("td"), titles)), h("tbody", null, rows)),
  );
}
