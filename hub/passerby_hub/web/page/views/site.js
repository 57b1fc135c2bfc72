// The site in figures: visitors, flows between cameras, and dwell times.

import { get, query } from "../api.js";
import { h } from "../dom.js";
import { count, duration, number, percent, secondsBetween, share } from "../format.js";
import { hub } from "../hub.js";
import { interval, visitorChart } from "../parts/chart.js";
import { icon } from "../parts/icons.js";
import { siteMap } from "../parts/map.js";
import { empty, heading, region } from "../parts/states.js";

const RANGES = new Map([
  [1, "24 hours"],
  [7, "7 days"],
  [30, "30 days"],
]);
const MOST_ROWS = 12;

const figure = (label, value, line) =>
  h(
    ".figure.card",
    null,
    h("dt", null, label),
    h("dd", null, value),
    h("dd.muted.small", null, line),
  );
const middleHalf = ({ low, high }) => `half between ${duration(low)} and ${duration(high)}`;

/** Rows of [name, how many, quartiles of seconds]. */
function table(titles, rows) {
  const shown = rows.slice(0, MOST_ROWS);
  const longest = Math.max(...shown.map(([, , seconds]) => seconds.high));
  const lines = shown.map(([name, times, seconds]) => {
    const range = h("i", {
      style: {
        left: share(seconds.low, longest),
        width: share(seconds.high - seconds.low, longest),
      },
    });
    const spread = h(
      "span.quartiles",
      { title: middleHalf(seconds) },
      range,
      h("b", { style: { left: share(seconds.median, longest) } }),
    );
    return h(
      "tr",
      null,
      h("th.clip", { scope: "row", title: name }, name),
      [number(times), duration(seconds.median), spread].map((cell) => h("td", null, cell)),
    );
  });
  return [
    h(
      "table",
      null,
      h(
        "thead",
        null,
        h(
          "tr",
          null,
          [...titles, "Middle half"].map((title) => h("th", { scope: "col" }, title)),
        ),
      ),
      h("tbody", null, lines),
    ),
    rows.length > MOST_ROWS &&
      h(
        "p.muted.small",
        null,
        `The busiest ${MOST_ROWS} of ${number(rows.length)}. The CSV has them all.`,
      ),
  ];
}

async function figures(asked) {
  const [{ total, periods }, traffic] = await Promise.all([
    get("visitors", asked),
    get("traffic", asked),
  ]);
  if (!traffic.dwells.some((dwell) => dwell.visits))
    return empty(
      "site",
      "Nobody in this period",
      "Visitors, flows and dwell times appear here once the cameras have seen people.",
    );
  const csv = (name, label) =>
    h(
      "a.button.plain",
      {
        href: `api/export/${name}.csv${query(asked)}`,
        download: true,
        "aria-label": `${name} as CSV`,
      },
      icon("download"),
      label,
    );
  const panel = (kind, title, name, ...content) =>
    h(
      `section.panel.card.${kind}`,
      null,
      h("header", null, h("h2", null, title), name && csv(name, "CSV")),
      content,
    );
  const { flows, stay } = traffic;
  const dwells = traffic.dwells
    .filter((dwell) => dwell.seconds)
    .toSorted((a, b) => b.visits - a.visits);
  const moves = flows.reduce((sum, flow) => sum + flow.count, 0);
  return [
    h(
      "dl.figures",
      null,
      figure("Visitors", number(total.estimate), `likely ${interval(total)}`),
      figure("Person ids", number(total.ids), "a missed link adds one"),
      figure("Moves", number(moves), `along ${count(flows.length, "route")}`),
      stay && figure("Typical stay", duration(stay.median), middleHalf(stay)),
    ),
    h(
      ".panels",
      null,
      periods.length > 1 &&
        panel("wide", `Visitors per ${asked.step}`, "visitors", visitorChart(periods, asked.step)),
      panel("tall", "Flows and typical transit times", null, siteMap(traffic)),
      panel(
        "routes",
        "Routes",
        "flows",
        flows.length
          ? table(
              ["From → to", "Moves", "Transit"],
              flows.map((flow) => [
                `${flow.origin} → ${flow.destination}`,
                flow.count,
                flow.seconds,
              ]),
            )
          : h("p.muted", null, "Nobody has been followed from one camera to another yet."),
      ),
      panel(
        "dwells",
        "Dwell times",
        "dwells",
        table(
          ["Camera", "Visits", "Dwell"],
          dwells.map((dwell) => [dwell.camera, dwell.visits, dwell.seconds]),
        ),
      ),
    ),
    h(
      ".paging",
      null,
      traffic.share < 1 &&
        h(
          "p.muted.small",
          null,
          `Flows and times come from a sample of ${percent(traffic.share)} of the tracks, scaled up.`,
        ),
      csv("tracks", "Every track as CSV"),
    ),
  ];
}

export function site(parameters, signal) {
  const days = RANGES.has(Number(parameters.get("days"))) ? Number(parameters.get("days")) : 1;
  const staff = parameters.get("staff") !== "false";
  const address = (changes) => `#/site${query({ days, staff, ...changes })}`;
  const { recorded, origin } = hub.status;
  const load = () => {
    const { time, earliest } = hub.status;
    const since = new Date(recorded ? (earliest ?? time) : new Date(time) - days * 86400e3);
    const hours = secondsBetween(since, time) / 3600;
    const zone = origin ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone;
    return figures({
      since: since.toJSON(),
      staff,
      zone,
      step: hours < 2 ? "minute" : hours > 7 * 24 ? "day" : "hour",
    });
  };
  const content = region(load, signal, null);
  const timer = setInterval(() => document.hidden || content.refresh(), 15000); // too costly for each event
  signal.addEventListener("abort", () => clearInterval(timer));

  const onchange = ({ target }) => (location.hash = address({ staff: !target.checked }));
  const ranges = [...RANGES].map(([n, label]) =>
    h(
      "a",
      {
        href: address({ days: n }),
        "aria-current": n === days && "true",
        "data-focus": `days-${n}`,
      },
      label,
    ),
  );
  return [
    heading(
      "Site",
      recorded
        ? "Who came, where they went, and how long they stayed."
        : "Who comes, where they go, and how long they stay.",
      h(
        "label.check",
        null,
        h("input", { type: "checkbox", checked: !staff, onchange, "data-focus": "staff" }),
        "Leave staff out",
      ),
      !recorded && h(".segments", { role: "group", "aria-label": "Period" }, ranges),
    ),
    content,
  ];
}
