// One person: where they went, the links that hold their journey together, and acting on them.

import { get, query, request, send } from "../api.js";
import { h, showList } from "../dom.js";
import { count, duration, moment, percent, secondsBetween } from "../format.js";
import { hub } from "../hub.js";
import { answerCard, answerKey } from "../parts/answers.js";
import { icon } from "../parts/icons.js";
import { pairCard, pairKey } from "../parts/pair.js";
import { player } from "../parts/player.js";
import { act, dialog, heading, notice, pagingLinks, region } from "../parts/states.js";
import { timeline } from "../parts/timeline.js";
import { picture, tile, trackKey } from "../parts/track.js";

const PAGE = 100; // tracks
const LEAST_LOOKALIKE = 0.1; // the probability from which another person is offered for forgetting
const MOST_LOOKALIKES = 6;

/** Other persons who may be the same human: candidates, and what a search finds. */
async function lookalikes({ id, tracks, candidates }) {
  const probes = tracks.filter((track) => track.has_picture).slice(-3);
  const searched = await Promise.all(probes.map((track) => get(`search/track/${track.id}`)));
  const hits = [
    ...candidates.map(({ earlier, later, probability }) => ({
      track: earlier.person === id ? later : earlier,
      probability,
    })),
    ...searched.flat().filter((hit) => hit.probability >= LEAST_LOOKALIKE),
  ].toSorted((a, b) => b.probability - a.probability);
  const isFirst = (hit) => hit === hits.find(({ track }) => track.person === hit.track.person);
  return hits.filter(isFirst).slice(0, MOST_LOOKALIKES);
}

async function forget(person) {
  const offers = (await lookalikes(person)).map(({ track, probability }) =>
    h(
      "label",
      null,
      h("", { inert: true }, picture(track)),
      h(
        "span.check",
        null,
        h("input", { type: "checkbox", value: track.person }),
        `Person ${track.person}`,
      ),
      h("span.muted.small", null, percent(probability)),
    ),
  );
  const body = [
    h(
      "p",
      null,
      `This erases person ${person.id}’s ${count(person.track_count, "track")} with their pictures, `,
      "and tells subscribers to do the same. It cannot be undone.",
    ),
    offers.length > 0 && [
      h("p", null, "These were not linked, but may be the same human. Tick those to forget too."),
      h(".strip", null, offers),
    ],
  ];
  if (!(await dialog(`Forget person ${person.id}?`, body, "Forget"))) return false;
  const ticked = offers.flatMap((offer) => offer.querySelector(":checked")?.value ?? []);
  const copies = new Set();
  for (const id of [...ticked, person.id])
    for (const line of (await send("DELETE", `persons/${id}`)).unreached) copies.add(line);
  location.replace("#/search");
  if (copies.size)
    dialog("Copies remain", [
      h("p", null, "The hub has forgotten them, but cannot erase:"),
      h(
        "ul.bullets",
        null,
        [...copies].map((line) => h("li", null, line)),
      ),
    ]);
  return [person.id, ...ticked];
}

async function download(id) {
  notice(`Making the clip of person ${id}…`, { lasts: true });
  const href = URL.createObjectURL(await (await request(`persons/${id}/export`)).blob());
  h("a", { href, download: `person-${id}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** `latest()` gives the person as they are at the time of a click. */
function head({ id, first_seen, last_seen, staff, track_count }, latest) {
  const line = [
    moment(first_seen),
    duration(secondsBetween(first_seen, last_seen)),
    count(track_count, "track"),
  ];
  async function onchange({ target }) {
    const staff = target.checked;
    const done = staff ? "Marked as staff." : "No longer marked as staff.";
    if (!(await act(() => send("PUT", `persons/${id}/staff`, { staff }), done)))
      target.checked = !staff;
  }
  const once = (action, done) => async (click) => {
    const button = click.currentTarget;
    if (button.busy) return;
    button.busy = true;
    await act(action, done);
    button.busy = false;
  };
  const exported = "Exported. Watch the clip through before you pass it on.";
  const forgotten = (ids) => `Forgot person ${ids.join(" and person ")}.`;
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
    hub.status.footage &&
      h(
        "button",
        {
          onclick: once(() => download(id), exported),
          title: "A clip with everyone else blurred, and a sheet to print",
        },
        icon("download"),
        "Export",
      ),
    !disabled &&
      h(
        "button.danger",
        { onclick: once(() => forget(latest()), forgotten) },
        icon("forget"),
        "Forget",
      ),
  );
}

export function journey(parameters, signal) {
  const skip = Number(parameters.get("skip")) || 0;
  const [top, chart, paging] = [h(""), h(""), h(".paging")];
  const screen = hub.status.footage && player(signal);
  const section = (title, list, draw, key, ...rest) => {
    const element = h("section", null, h("h2", null, title), list, rest);
    return (items) => (showList(list, items, draw, key), items.length > 0 && element);
  };
  const sightings = section("Sightings", h("ul.tiles"), tile, trackKey, paging);
  const links = section("Matches", h(".pairs"), pairCard, pairKey);
  const answers = section("Operators’ answers", h(".pairs"), answerCard, answerKey);
  const doubts = section("Might also be", h(".pairs"), pairCard, pairKey);
  // The page follows a track, since a person's number ends when they are joined to another.
  let track = Number(parameters.get("track"));
  let person = null;

  function playOrShow({ id, started }) {
    if (screen) return screen.play(id, started);
    document.querySelector(`[data-track="${id}"] .person`).focus({ focusVisible: true });
  }

  return region(async () => {
    const isFirst = !person;
    const number = track ? (await get(`tracks/${track}`)).person : Number(parameters.get("person"));
    person = await get(`persons/${number}`, { skip, limit: PAGE });
    const { id, tracks, track_count } = person;
    if (id !== number) notice(`Person ${number} has been joined to person ${id}.`);
    track ||= tracks[0]?.id;
    if (screen) screen.update(id, await get(`persons/${id}/visits`));
    if (screen && isFirst && parameters.has("play")) screen.play(track);
    const address = (skip) => `#/journey${query({ track, skip })}`;
    pagingLinks(paging, {
      "Earlier tracks": skip + PAGE < track_count && address(skip + PAGE),
      "Later tracks": skip > 0 && address(Math.max(skip - PAGE, 0)),
    });
    return [
      showList(
        top,
        [person],
        (shown) => head(shown, () => person),
        () => id,
      ),
      screen,
      showList(chart, tracks.length ? [{ id, tracks }] : [], (one) => timeline(one, playOrShow)),
      sightings(tracks),
      links(person.matches),
      answers(person.answers),
      doubts(person.candidates),
    ];
  }, signal);
}
