// Cards, tables and form fields that the views share.

import { query } from "../api.js";
import { h } from "../dom.js";
import { duration, number } from "../format.js";
import { icon } from "./icons.js";

const UNKNOWN = "–";
export const amount = (value) => (value == null ? UNKNOWN : number(value));
export const length = (seconds) => (seconds == null ? UNKNOWN : duration(seconds));
export const note = (...text) => h("p.muted.small", null, text);

export const fact = (label, value) => h("", null, h("dt.muted", null, label), h("dd", null, value));
export const field = (label, control) => h("label.field", null, h("span", null, label), control);

export const figure = (label, value, ...line) =>
  h(
    ".figure.card",
    null,
    h("dt", null, label),
    h("dd", null, value),
    h("dd.muted.small", null, line),
  );

export const csv = (table, asked, label = "CSV") =>
  h(
    "a.button.plain",
    {
      href: `api/export/${table}.csv${query(asked)}`,
      download: true,
      "aria-label": `${table} as CSV`,
    },
    icon("download"),
    label,
  );

/** `kind` is a class for the grid, such as "wide". */
export const panel = (kind, title, action, ...content) =>
  h(`section.panel.card.${kind}`, null, h("header", null, h("h2", null, title), action), content);

/** Each row starts with its name. */
export function table(titles, rows) {
  const head = titles.filter(Boolean).map((title) => h("th", { scope: "col" }, title));
  const body = rows.map(([name, ...cells]) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, name),
      cells.filter((cell) => cell !== false).map((cell) => h("td", null, cell)),
    ),
  );
  return h("table.counts", null, h("thead", null, h("tr", null, head)), h("tbody", null, body));
}

export function choice(label, names, chosen, choose) {
  const options = names.map((name, at) => h("option", { selected: at === chosen }, name));
  const onchange = ({ target }) => choose(target.selectedIndex);
  return h("select", { "aria-label": label, "data-focus": label, onchange }, options);
}
