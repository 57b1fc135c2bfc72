// One person: where they went, the links that hold their journey together, and forgetting them.

import { get, send } from "../api.js";
import { h, showList } from "../dom.js";
import { count, duration, moment, secondsBetween } from "../format.js";
import { hub } from "../hub.js";
import { icon } from "../parts/icons.js";
import { pairCard } from "../parts/pair.js";
import { act, dialog, heading, region } from "../parts/states.js";
import { timeline } from "../parts/timeline.js";
import { tile } from "../parts/track.js";

async function forget({ id, track_count }) {
  const warning = `This erases their ${count(track_count, "track")} and every picture of them, and tells subscribers to do the same. It cannot be undone.`;
  if (!(await dialog(`Forget person ${id}?`, h("p", null, warning), "Forget"))) return;
  await act(async () => {
    const { unreached } = await send("DELETE", `persons/${id}`);
    location.replace("#/search");
    if (unreached.length) {
      dialog("Copies remain", [
        h("p", null, "The hub has forgotten them, but cannot erase:"),
        h(
          "ul.bullets",
          null,
          unreached.map((line) => h("li", null, line)),
        ),
      ]);
    }
  }, `Person ${id} was forgotten.`);
}

function head(person) {
  const { id, first_seen, last_seen, staff, track_count, shown } = person;
  const line = [
    moment(first_seen),
    duration(secondsBetween(first_seen, last_seen)),
    count(track_count, "track"),
  ];
  if (shown < track_count) line.push(`the latest ${shown} are shown`);
  const onchange = ({ target: { checked } }) =>
    act(
      () => send("PUT", `persons/${id}/staff`, { staff: checked }),
      checked ? "Marked as staff." : "No longer marked as staff.",
    );
  const disabled = !hub.status.may_write;
  return heading(
    `Person ${id}`,
    line.join(" · "),
    h(
      "label.check",
      { title: "Staff can be left out of the site’s figures" },
      h("input", { type: "checkbox", checked: staff, disabled, onchange, "data-focus": "staff" }),
      "Staff",
    ),
    !disabled &&
      h(
        "button.danger",
        { onclick: () => forget(person), "data-focus": "forget" },
        icon("forget"),
        "Forget",
      ),
  );
}

export function journey(parameters, signal) {
  const [top, chart] = [h(""), h("")];
  const section = (title, list, draw) => {
    const element = h("section", null, h("h2", null, title), list);
    return (items) => (showList(list, items, draw), items.length > 0 && element);
  };
  const sightings = section("Sightings", h("ul.tiles"), tile);
  const links = section("Matches", h(".pairs"), pairCard);
  const doubts = section("Might also be", h(".pairs"), pairCard);

  return region(async () => {
    const id =
      parameters.get("person") ?? (await get(`tracks/${Number(parameters.get("track"))}`)).person;
    const { tracks, matches, candidates, ...person } = await get(`persons/${Number(id)}`);
    return [
      showList(top, [{ ...person, shown: tracks.length }], head),
      showList(chart, [{ id: person.id, tracks }], timeline),
      sightings(tracks),
      links(matches),
      doubts(candidates),
    ];
  }, signal);
}
