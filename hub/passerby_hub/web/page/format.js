// Numbers and times as people read them: in the browser's language, and in the site's time zone.

import { hub } from "./hub.js";

const formats = new Map();

function inZone(locale, options) {
  const key = JSON.stringify([locale, options, hub.status.zone]);
  if (!formats.has(key))
    formats.set(key, new Intl.DateTimeFormat(locale, { ...options, timeZone: zoneName() }));
  return formats.get(key);
}

/** The replay's or the site's, else the browser's: an IANA name, or an offset such as +02:00. */
export const zoneName = () => hub.status.zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;

/** How far that zone's clocks are ahead of UTC at a time. */
export function offsetSeconds(time) {
  const text = inZone("en", { timeZoneName: "longOffset" }).format(new Date(time));
  const [, sign, hours, minutes] = text.match(/([+-])(\d\d):(\d\d)/) ?? [, "+", 0, 0];
  return (sign === "-" ? -60 : 60) * (60 * hours + Number(minutes));
}

/** 3725.4 -> 1:02:05 */
export function offsetText(seconds) {
  const two = (value) => String(Math.floor(value) % 60).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${two(seconds / 60)}:${two(seconds)}`;
}

/** In footage without dates, every time is shown as so long after its start. */
const formatter = (options) => (time) =>
  hub.status.origin
    ? offsetText(Math.max(secondsBetween(hub.status.origin, time), 0))
    : inZone(undefined, options).format(new Date(time));

export const clock = formatter({ timeStyle: "medium" });
export const minute = formatter({ timeStyle: "short" });
export const day = formatter({ month: "short", day: "numeric" });
const date = formatter({ dateStyle: "medium" });
const year = formatter({ year: "numeric" });

export function moment(time, timeOfDay = clock) {
  if (hub.status.origin || date(time) === date(Date.now())) return timeOfDay(time);
  return `${year(time) === year(Date.now()) ? day(time) : date(time)}, ${timeOfDay(time)}`;
}

/** What a user typed in a time field, as an instant. An end takes in its last minute or second. */
export function instant(typed, isEnd = false) {
  if (!typed) return typed;
  const { origin } = hub.status;
  const rest = !isEnd ? 0 : origin || typed.split(":").length > 2 ? 999 : 59999;
  if (origin) {
    const seconds = typed.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
    return new Date(+new Date(origin) + 1000 * seconds + rest).toJSON();
  }
  const wall = Date.parse(`${typed}Z`);
  if (Number.isNaN(wall)) return typed; // the hub says what is wrong with it
  const guess = wall - 1000 * offsetSeconds(wall); // off by an hour near a change of the clocks
  return new Date(wall - 1000 * offsetSeconds(guess) + rest).toJSON();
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
