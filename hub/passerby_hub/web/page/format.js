// Numbers and times as people read them, in the browser's own language and time zone.

const formatter = (options) => {
  const { format } = new Intl.DateTimeFormat(undefined, options);
  return (time) => format(new Date(time));
};

export const clock = formatter({ timeStyle: "medium" });
export const minute = formatter({ timeStyle: "short" });
export const day = formatter({ month: "short", day: "numeric" });
const date = formatter({ dateStyle: "medium" });

export function moment(time) {
  if (date(time) === date(Date.now())) return clock(time);
  const thisYear = new Date(time).getFullYear() === new Date().getFullYear();
  return `${thisYear ? day(time) : date(time)}, ${clock(time)}`;
}

export const secondsBetween = (from, to) => (new Date(to) - new Date(from)) / 1000;

export function duration(seconds) {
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
export const count = (value, noun) => `${number(value)} ${noun}${Math.round(value) === 1 ? "" : "s"}`;
export const share = (part, whole) => `${(100 * part) / (whole || 1)}%`;
