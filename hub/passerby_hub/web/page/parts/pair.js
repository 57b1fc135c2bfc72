// Two tracks side by side: how likely they are one person, why, and the operator's answer.

import { h, onSingleClick } from "../dom.js";
import { duration, moment, percent, share } from "../format.js";
import { hub } from "../hub.js";
import { answer } from "./answers.js";
import { icon } from "./icons.js";
import { fact } from "./panels.js";
import { personTag, sides } from "./track.js";

const REASONS = {
  embedding: "Overall look",
  lab: "Lab colour",
  hs: "Hue",
  rgb: "RGB colour",
  lbp: "Texture",
  sift: "Edges",
  timing: "Timing",
  prior: "Odds before",
};
const LEAST_FULL_BAR = 4; // log odds; without a floor, weak reasons would fill the bar too
// The least log odds for each wording.
const LOOKS = [
  [8, "They look very much alike"],
  [4, "They look alike"],
  [1, "They look somewhat alike"],
  [-Infinity, "They do not look much alike"],
];
const NOTABLE_TIMING = 0.7; // log odds: twice as likely, or half
const CROWDED = -4; // prior log odds

export const pairKey = (pair) => `${pair.earlier.id} ${pair.later.id} ${pair.seq}`;

function timingText({ earlier, later, transit_seconds: transit }, fits) {
  if (earlier.camera === later.camera)
    return `the second ${fits ? "is" : "is not"} where the first was expected to reappear`;
  return transit
    ? `${duration(transit)} is ${fits ? "a usual" : "an unusual"} time for this walk`
    : `being in both views at once ${fits ? "fits" : "is unusual for"} these cameras`;
}

function sentence(pair) {
  const { timing = 0, prior = 0, ...looks } = pair.why;
  const total = Object.values(looks).reduce((sum, odds) => sum + odds, 0);
  const [, likeness] = LOOKS.find(([least]) => total >= least);
  const [alike, fits] = [total >= 1, timing > 0];
  const timed = `, ${alike === fits ? "and" : "but"} ${timingText(pair, fits)}`;
  return [
    `${likeness}${Math.abs(timing) < NOTABLE_TIMING ? "" : timed}.`,
    prior < CROWDED && " Many others could be meant.",
  ];
}

function figures(why) {
  const full = Math.max(LEAST_FULL_BAR, ...Object.values(why).map(Math.abs));
  const names = new Set([...Object.keys(REASONS), ...Object.keys(why)]);
  const rows = [...names]
    .filter((name) => name in why)
    .map((name) => {
      const odds = +why[name].toFixed(1);
      const width = share(Math.abs(odds), 2 * full);
      return h(
        "li",
        null,
        h("span.clip", null, REASONS[name] ?? name),
        h("span.scale", null, h(odds < 0 ? "i.against" : "i", { style: { width } })),
        h("span", null, `${odds < 0 ? "−" : odds > 0 ? "+" : ""}${Math.abs(odds).toFixed(1)}`),
      );
    });
  return h(
    "details",
    null,
    h("summary.muted.small", null, "Figures"),
    h("ul.reasons", null, rows),
    h("p.muted.small", null, "Log odds, which add up: +2.3 makes it ten times as likely."),
  );
}

function verdict({ seq, answer, earlier, later }) {
  const together = earlier.person === later.person;
  if (answer === together)
    return h(`span.chip.${answer ? "good" : "bad"}`, null, answer ? "Confirmed" : "Rejected");
  return !together && h("span.chip", null, seq ? "Corrected" : "Not linked");
}

/** `choose(same)` takes the place of saving the answer, if it is given. */
export function pairCard(pair, choose = (same) => answer(pair.later, pair.earlier, same)) {
  const { earlier, later, transit_seconds: transit } = pair;
  const button = (same, label) =>
    h(
      `button.${same ? "yes" : "no"}`,
      {
        "aria-pressed": String(pair.answer === same),
        "data-focus": `answer-${same}`,
        onclick: onSingleClick(() => choose(same)),
      },
      icon(same ? "yes" : "no"),
      label,
    );
  return h(
    "article.pair.card",
    { "data-tracks": `${earlier.id} ${later.id}` },
    h(
      "header",
      null,
      personTag(earlier),
      earlier.person !== later.person && personTag(later),
      verdict(pair),
      h("time.muted.small", { datetime: later.started }, moment(later.started)),
    ),
    sides(earlier, later),
    h(
      ".evidence",
      null,
      h(
        "dl",
        null,
        fact("Probability", percent(pair.probability)),
        fact(
          earlier.camera === later.camera ? "Out of sight" : "Transit",
          transit ? duration(transit) : "overlap",
        ),
      ),
      Object.keys(pair.why).length > 0 && [h("p", null, sentence(pair)), figures(pair.why)],
    ),
    hub.status.may_write &&
      h("footer", null, button(true, "Same person"), button(false, "Not the same")),
  );
}
