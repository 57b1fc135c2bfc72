// A track's picture, a person's tag, and the tile that holds both.

import { h } from "../dom.js";
import { clock, duration, moment, secondsBetween } from "../format.js";
import { hub } from "../hub.js";
import { icon } from "./icons.js";

const GOLDEN_ANGLE = 137.508; // degrees: neighbouring ids get hues far apart

export const hue = (person) => ({ "--hue": (person * GOLDEN_ANGLE) % 360 });

/** By track, not by person: the link stays right when the person is merged into another. */
export const journeyLink = (track) => `#/journey?track=${track.id}`;

export const trackKey = (track) => track.id;

export const personTag = (track) =>
  h("a.person", { href: journeyLink(track), style: hue(track.person) }, `Person ${track.person}`);

export const stay = (track) =>
  track.ended ? duration(secondsBetween(track.started, track.last_seen)) : "in view";

export function picture(track) {
  const alt = `Person ${track.person} at ${track.camera}`;
  const content = track.has_picture
    ? h("img", { src: `api/tracks/${track.id}/picture`, alt, loading: "lazy" })
    : [icon("person"), "Picture expired"];
  const href = journeyLink(track);
  if (!hub.status.footage) return h("a.picture", { href, tabindex: -1 }, content);
  const watch = { href: `${href}&play`, title: "Watch", "aria-label": `Watch: ${alt}` };
  return h("a.picture", watch, content, h("span.watch", null, icon("play")));
}

/** Two tracks' pictures: when the first was left, or began if they overlap, and the second. */
export function sides(earlier, later) {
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
  const overlap = secondsBetween(earlier.last_seen, later.started) <= 0;
  return h(
    ".sides",
    null,
    side(earlier, overlap ? earlier.started : earlier.last_seen),
    h("span.joint", null, icon("arrow")),
    side(later, later.started),
  );
}

export function tile(track, badge, ...footer) {
  const similar = {
    href: `#/search?like=${track.id}`,
    title: "Find similar",
    "aria-label": "Find similar",
  };
  return h(
    "li.tile.card",
    { "data-track": track.id },
    picture(track),
    badge && h("span.badge", null, badge),
    h("p", null, personTag(track)),
    h("a.similar", similar, icon("search")),
    h(
      "p.spread",
      null,
      h("span.clip", { title: track.camera }, track.camera),
      h("span.muted", null, stay(track)),
    ),
    h("p.muted.small", null, moment(track.started)),
    track.by_operator && h("p", null, h("span.chip.warn", null, "By an operator")),
    footer,
  );
}
