// Two tracks side by side: how likely they are one person, why, and the operator's answer.

import { send } from "../api.js";
import { h } from "../dom.js";
import { clock, duration, moment, percent, share } from "../format.js";
import { hub } from "../hub.js";
import { icon } from "./icons.js";
import { act } from "./states.js";
import { personTag, picture } from "./track.js";

const REASONS = {
  embedding: ["Embedding", "Overall look, as the network sees it"],
  lab: ["Lab colour", "Colours, apart from their lightness"],
  hs: ["Hue", "Hue and saturation"],
  rgb: ["RGB colour", "Colours as the camera gives them"],
  lbp: ["Texture", "Local binary patterns"],
  sift: ["Edges", "SIFT gradients"],
  timing: ["Timing", "How usual this transit time is between the two cameras"],
  prior: ["Prior", "The odds before looking, which fall as more people could be meant"],
};
const LEAST_FULL_BAR = 4; // log odds; without a floor, weak reasons would fill the bar too

export const answer = (track, other, same) =>
  act(
    () => send("POST", "answers", { track: track.id, other: other.id, same }),
    same ? "Saved as the same person." : "Saved as different people.",
  );

function reasons(why) {
  const full = Math.max(LEAST_FULL_BAR, ...Object.values(why).map(Math.abs));
  const names = new Set(
    [...Object.keys(REASONS), ...Object.keys(why)].filter((name) => name in why),
  );
  return h(
    "ul.reasons",
    { "aria-label": "Why, in log odds" },
    [...names].map((name) => {
      const [label, meaning] = REASONS[name] ?? [name, name];
      const odds = +why[name].toFixed(1);
      const bar = h(odds < 0 ? "i.against" : "i", {
        style: { width: share(Math.abs(odds), 2 * full) },
      });
      const value = `${odds < 0 ? "−" : odds > 0 ? "+" : ""}${Math.abs(odds).toFixed(1)}`;
      return h(
        "li",
        { title: meaning },
        h("span.clip", null, label),
        h("span.scale", null, bar),
        h("span", null, value),
      );
    }),
  );
}

function verdict({ seq, answer, earlier, later }) {
  const together = earlier.person === later.person;
  if (answer === together)
    return h(`span.chip.${answer ? "good" : "bad"}`, null, answer ? "Confirmed" : "Rejected");
  if (!together) return h("span.chip", null, seq ? "Corrected" : "Not linked");
  return null;
}

const side = (track, time) =>
  h(
    "figure",
    null,
    picture(track),
    h(
      "figcaption",
      null,
      h("b.clip", { title: track.camera }, track.camera),
      h("span.muted", { title: moment(time) }, clock(time)),
    ),
  );

/** `choose(same)` takes the place of saving the answer, if it is given. */
export function pairCard(pair, choose = (same) => answer(pair.later, pair.earlier, same)) {
  const { earlier, later, transit_seconds: transit } = pair;
  const button = (same, label) =>
    h(
      `button.${same ? "yes" : "no"}`,
      {
        "aria-pressed": String(pair.answer === same),
        "data-focus": `${earlier.id}-${later.id}-${same}`,
        onclick: () => choose(same),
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
    h(
      ".sides",
      null,
      side(earlier, transit ? earlier.last_seen : earlier.started),
      h("span.joint", null, icon("arrow")),
      side(later, later.started),
    ),
    h(
      ".evidence",
      null,
      h(
        "dl",
        null,
        h("", null, h("dt", null, "Probability"), h("dd", null, percent(pair.probability))),
        h(
          "",
          null,
          h("dt", null, "Transit"),
          h("dd", null, transit ? duration(transit) : "overlap"),
        ),
      ),
      reasons(pair.why),
    ),
    hub.status.may_write &&
      h("footer", null, button(true, "Same person"), button(false, "Not the same")),
  );
}
