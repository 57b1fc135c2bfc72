// Matches as they happen, newest first.

import { get } from "../api.js";
import { h, showList } from "../dom.js";
import { hub } from "../hub.js";
import { pairCard, pairKey } from "../parts/pair.js";
import { empty, heading, pagingLinks, region } from "../parts/states.js";

const RESTING_MS = 8000; // after which a pointer that lies on the cards no longer holds them

function nothingYet() {
  const { cameras, recorded } = hub.status;
  const working = cameras.filter((camera) => camera.up).length;
  const button = (view, label) => h("a.button", { href: `#/${view}` }, label);
  if (recorded) {
    const advice =
      "Nobody was linked from one camera to another. Pairs that came close are up for review.";
    return empty(
      "matches",
      "No matches in this replay",
      advice,
      button("review", "Review close calls"),
    );
  }
  if (working < 2) {
    const advice = `A match needs two working cameras, and this hub has ${working ? "one" : "none"}.`;
    return empty("cameras", "Waiting for cameras", advice, button("cameras", "Check the cameras"));
  }
  const advice = "Walk from one camera’s view into another’s, and the match appears here.";
  return empty("matches", "No matches yet", advice, button("search", "See who was seen"));
}

export function matches(parameters, signal) {
  const before = parameters.get("before");
  let pointed = -Infinity;
  const point = () => (pointed = performance.now());
  const list = h(".pairs", { onpointermove: point, onpointerdown: point });
  const paging = h(".paging");
  let newest = 0;
  let catchingUp = false;
  const catchUp = () => {
    [catchingUp, pointed] = [true, -Infinity];
    scrollTo(0, 0);
    content.refresh();
  };
  const more = h("button.primary.news", { hidden: true, onclick: catchUp }, "Show new matches");

  // Cards must not move from under a hand that is about to answer one.
  const isInUse = () =>
    !catchingUp &&
    newest &&
    (scrollY > 40 ||
      performance.now() - pointed < RESTING_MS ||
      list.querySelector("footer:hover, :focus-visible"));

  const content = region(async () => {
    let page = await get("matches", { before });
    more.hidden = !(isInUse() && page.items[0]?.seq > newest);
    if (!more.hidden) page = await get("matches", { before: newest + 1 });
    catchingUp = false;
    newest = page.items[0]?.seq;
    if (!page.items.length && !before) return nothingYet();
    pagingLinks(paging, {
      Newest: before && "#/matches",
      Older: page.next && `#/matches?before=${page.next}`,
    });
    return [showList(list, page.items, pairCard, pairKey), paging];
  }, signal);
  hub.addEventListener("status", () => (newest && more.hidden) || content.refresh(), { signal });

  return [
    heading(
      "Matches",
      "People seen in one camera and then in another. A match is a likelihood, not proof.",
    ),
    more,
    content,
  ];
}
