// Numbers and times as people read them, in the browser's own language and time zone.

import { hub } from "./hub.js";

/** In footage without dates, every time is shown as so long after its start. */
function elapsed(time) {
  const seconds = Math.max(Math.floor(secondsBetween(hub.status.origin, time)), 0);
  const two = (value) => String(Math.floor(value) % 60).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${two(seconds / 60)}:${two(seconds)}`;
}

function formatter(options) {
  const { format } = new Intl.DateTimeFormat(undefined, options);
  return (time) => (hub.status.origin ? elapsed(time) : format(new Date(time)));
}

export const clock = formatter({ timeStyle: "medium" });
export const minute = formatter({ timeStyle: "short" });
export const day = formatter({ month: "short", day: "numeric" });
const date = formatter({ dateStyle: "short" });

export function moment(time, timeOfDay = clock) {
  if (hub.status.origin || date(time) === date(Date.now())) return timeOfDay(time);
  const thisYear = new Date(time).getFullYear() === new Date().getFullYear();
  return `${thisYear ? day(time) : date(time)}, ${timeOfDay(time)}`;
}

/** What a user typed in a time field, as an instant. */
export function instant(typed) {
  if (!typed || !hub.status.origin) return typed && new Date(typed).toJSON();
  const seconds = typed.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
  return new Date(+new Date(hub.status.origin) + 1000 * seconds).toJSON();
}

export const secondsBetween = (from, to) => (new Date(to) - new Date(from)) / 1000;

export const duration = (seconds) => spell(seconds).replaceAll(" ", "\u00a0"); // never broken across lines

function spell(seconds) {
  if (seconds < 9.95) return `${+seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  const both = (size, large, part, small) => {
    const rest = Math.floor((whole % size) / part);
    return `${Math.floor(whole / size)} ${large}${rest ? ` ${rest} ${small}` : ""}`;
  };
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return both(60, "min", 1, "s");
  return whole < 86400 ? both(3600, "h", 60, "min") : both(86400, "d", 3600, "h");
}

/** Never 100% or 0%: a match is a likelihood, not a proof. */
export function percent(probability) {
  if (probability >= 0.995) return ">99%";
  return probability < 0.005 ? "<1%" : `${Math.round(100 * probability)}%`;
}

export const number = (value) => Math.round(value).toLocaleString();
export const count = (value, noun) =>
  `${number(value)} ${noun}${Math.round(value) === 1 ? "" : "s"}`;
export const share = (part, whole) => `${(100 * part) / (whole || 1)}%`;
