// Visitors by hour or day: a bar for the estimate, and a whisker for its interval.

import { h } from "../dom.js";
import { day, minute, moment, number, share } from "../format.js";

export const interval = ({ low, high }) => `${number(low)} to ${number(high)}`;

/** The least even round number at or above `value`, so that half of it is whole too. */
function roundTop(value) {
  const size = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return size * [2, 4, 6, 8, 10].find((lead) => lead * size >= value);
}

export function visitorChart(periods, step) {
  const top = roundTop(Math.max(...periods.map(({ visitors }) => visitors.high)));
  const every = Math.ceil(periods.length / (innerWidth < 720 ? 4 : 8));
  const overDays = step === "hour" && periods.length > 48;
  const columns = periods.map(({ start, visitors }, at) => {
    const when = step === "day" ? day(start) : moment(start, minute);
    const title = `${when}: about ${number(visitors.estimate)} (${interval(visitors)})`;
    const whisker = {
      bottom: share(visitors.low, top),
      height: share(visitors.high - visitors.low, top),
    };
    const labelled = overDays
      ? new Date(start).getHours() === 0 && periods.length - at > 2
      : at % every === 0;
    return h(
      "li",
      { title, "aria-label": title },
      h("i.column", { style: { height: share(visitors.estimate, top) } }),
      visitors.high > visitors.low && h("i.whisker", { style: whisker }),
      labelled && h("span", null, step === "day" || overDays ? day(start) : minute(start)),
    );
  });
  return h(
    ".chart",
    null,
    h(
      ".axis",
      { "aria-hidden": "true" },
      [top, top / 2, 0].map((value) => h("span", null, number(value))),
    ),
    h("ol", null, columns),
  );
}
