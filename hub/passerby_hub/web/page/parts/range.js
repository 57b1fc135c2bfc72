// Which days the Site view shows, beside which, and whether staff count. The address holds them.

import { query } from "../api.js";
import { h } from "../dom.js";
import { offsetSeconds, secondsBetween, zoneName } from "../format.js";
import { hub } from "../hub.js";
import { choice } from "./panels.js";

export const EARLIER = { period: "the period before", year: "a year before" };
const PRESETS = { 1: "Today", 7: "7 days", 30: "30 days" };
const NIGHT_HOURS = 5; // until then, the view starts with the day before as well

/** The date on the site's clocks, some hours before a time. */
const dateOf = (time, hoursBefore = 0) =>
  new Date(+new Date(time) + 1000 * (offsetSeconds(time) - 3600 * hoursBefore))
    .toJSON()
    .slice(0, 10);

/** [first, last]; or nothing for a replay, which starts with all of its footage. */
function daysOf(parameters) {
  const { recorded, time } = hub.status;
  const dates = ["from", "to"].map((name) => parameters.get(name));
  if (dates.every((date) => /^\d{4}-\d\d-\d\d$/.test(date))) return dates.sort();
  if (recorded) return null;
  const days = parameters.get("days");
  return [dateOf(time, Object.hasOwn(PRESETS, days) ? 24 * (days - 1) : NIGHT_HOURS), dateOf(time)];
}

/** Just before a replay's first track, whose time the hub rounded to tell it. */
export const footageStart = () =>
  hub.status.earliest && new Date(new Date(hub.status.earliest) - 1).toJSON();

export const earlierOf = (parameters) => (parameters.get("earlier") === "year" ? "year" : "period");

/** As the API takes it. Until the user says whether staff count, the hub decides. */
export function rangeOf(parameters) {
  const { origin, earliest, time } = hub.status;
  const days = daysOf(parameters);
  const hours = days
    ? secondsBetween(...days) / 3600 + 24
    : secondsBetween(earliest ?? time, time) / 3600;
  return {
    ...(days ? { first_day: days[0], last_day: days[1] } : { since: footageStart() }),
    staff: parameters.get("staff") ?? sessionStorage.staff,
    zone: origin ? "UTC" : zoneName(),
    step: hours < 2 ? "minute" : hours > 7 * 24 ? "day" : "hour",
  };
}

/** They change `parameters` in place, so that a field is not replaced while it is typed in. */
export function rangeControls(parameters, refresh) {
  const { recorded, origin, earliest, time } = hub.status;
  const address = (changes) => `#/site${query({ ...Object.fromEntries(parameters), ...changes })}`;
  function apply(changes) {
    for (const [name, value] of Object.entries(changes))
      if (value) parameters.set(name, value);
      else parameters.delete(name);
    history.replaceState(null, "", address({}));
    refresh();
  }

  const days = daysOf(parameters) ?? [dateOf(earliest ?? time), dateOf(time)];
  const presets = Object.entries(PRESETS).map(([n, label]) => {
    const isShown = days[0] === dateOf(time, 24 * (n - 1)) && days[1] === dateOf(time);
    const href = address({ days: n, from: null, to: null });
    return h("a", { href, "aria-current": isShown && "true", "data-focus": `days-${n}` }, label);
  });
  function chooseDays() {
    if (![from, to].every((field) => field.validity.valid)) return;
    presets.forEach((preset) => preset.removeAttribute("aria-current"));
    apply({ days: null, from: from.value, to: to.value });
  }
  const limits = { type: "date", required: true, min: "2000-01-01", max: dateOf(time) };
  const [from, to] = ["First day", "Last day"].map((label, at) =>
    h("input", { ...limits, value: days[at], "aria-label": label, onchange: chooseDays }),
  );
  const kinds = Object.keys(EARLIER);
  const comparison = choice(
    "Compare with",
    kinds.map((kind) => `Beside ${EARLIER[kind]}`),
    kinds.indexOf(earlierOf(parameters)),
    (at) => apply({ earlier: kinds[at] }),
  );
  const staff = h("input", { type: "checkbox" });
  staff.onchange = () => {
    sessionStorage.staff = !staff.checked;
    apply({ staff: null });
  };
  const element = h(
    ".controls.range",
    null,
    !recorded && h(".segments", { role: "group", "aria-label": "Period" }, presets),
    !origin && [h(".dates", null, from, "to", to), comparison],
    h("label.check", null, staff, "Leave staff out"),
  );
  const showStaff = (counted) =>
    (staff.checked = `${rangeOf(parameters).staff ?? counted}` !== "true");
  return Object.assign(element, { showStaff });
}
