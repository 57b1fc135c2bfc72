// An operator's answers: giving one, with a warning where it splits someone, and undoing it.

import { get, request, sending } from "../api.js";
import { h, onSingleClick } from "../dom.js";
import { moment, percent } from "../format.js";
import { hub } from "../hub.js";
import { icon } from "./icons.js";
import { act, dialog } from "./states.js";
import { personTag, picture, sides } from "./track.js";

const MOST_SHOWN = 6;

const undo = (path) => act(() => request(path, { method: "DELETE" }), "The answer was undone.");

async function isWantedAnyway({ displaced }) {
  const shown = await Promise.all(displaced.slice(0, MOST_SHOWN).map((id) => get(`tracks/${id}`)));
  const figures = shown.map((track) =>
    h("figure", null, picture(track), h("figcaption.small.clip", null, track.camera)),
  );
  const warning =
    "These sightings cannot all be one person: they were seen side by side, or were said to differ. " +
    "Joining may split some of them off as a new person.";
  const body = [h("p", null, warning), h(".strip", { inert: true }, figures)];
  return dialog("Are they really the same person?", body, "Join them anyway");
}

/** Resolves to whether the answer was saved. */
export function answer(track, other, same) {
  const post = (displace) =>
    request("answers", sending("POST", { track: track.id, other: other.id, same, displace }));
  return act(
    () =>
      post(false).catch(async (error) => {
        if (!error.displaced) throw error;
        return (await isWantedAnyway(error)) && post(true);
      }),
    (saved) => [
      same ? "Saved as the same person." : "Saved as different people.",
      h("button", { onclick: () => undo(saved.headers.get("Location")) }, "Undo"),
    ],
  );
}

export const answerKey = (answered) => answered.id;

export function answerCard({ id, time, same, probability, earlier, later }) {
  return h(
    "article.pair.card",
    { "data-tracks": `${earlier.id} ${later.id}` },
    h("header", null, personTag(earlier), earlier.person !== later.person && personTag(later)),
    sides(earlier, later),
    h(
      ".evidence",
      null,
      h("p", null, h(`span.chip.${same ? "good" : "bad"}`, null, same ? "Same" : "Not the same")),
      h("p", null, "By an operator", time && !hub.status.recorded && `, ${moment(time)}`, "."),
      probability !== null && h("p.muted", null, `passerby gave it ${percent(probability)}.`),
    ),
    hub.status.may_write &&
      h(
        "footer",
        null,
        h(
          "button",
          { onclick: onSingleClick(() => undo(`answers/${id}`)) },
          icon("undo"),
          "Undo",
        ),
      ),
  );
}
