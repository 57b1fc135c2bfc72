// Search by time and camera, by clothes, by a sighting, or by a photo.

import { get, query, request } from "../api.js";
import { h, onSingleClick, showList } from "../dom.js";
import { instant, moment, percent, share } from "../format.js";
import { hub } from "../hub.js";
import { answer } from "../parts/answers.js";
import { icon } from "../parts/icons.js";
import { field } from "../parts/panels.js";
import { empty, heading, pagingLinks, region } from "../parts/states.js";
import { picture, tile, trackKey } from "../parts/track.js";

const COLOURS = "black grey white brown red orange yellow green blue purple pink".split(" ");
const FITS = 0.5; // the probability that a hit by appearance must reach, or else nobody fits
const HITS = 40;
const photos = []; // kept while the page is open, so that Back returns to their results

const address = (asked) => `#/search${query(asked)}`;
const clear = (label) => h("a.button", { href: "#/search" }, label);
const scopeOf = ({ camera, since, until }) => ({
  camera,
  since: instant(since),
  until: instant(until, true),
});

function byTime(asked, signal) {
  const [list, paging] = [h("ul.tiles"), h(".paging")];
  return region(async () => {
    const page = await get("tracks", { ...scopeOf(asked), before: asked.before });
    if (page.items.length) {
      pagingLinks(paging, { Older: page.next && address({ ...asked, before: page.next }) });
      return [showList(list, page.items, tile, trackKey), paging];
    }
    if (asked.camera || asked.since || asked.until)
      return empty(
        "search",
        "Nobody fits",
        "Try a longer time, or all cameras.",
        clear("Clear the search"),
      );
    return empty(
      "person",
      "Nobody has been seen yet",
      "Everyone who passes a camera is listed here.",
      h("a.button", { href: "#/cameras" }, "Check the cameras"),
    );
  }, signal);
}

/** Returns a function that shows hits, best first, in a list that it keeps. */
function hitList({ least = FITS, footer = () => null } = {}) {
  const list = h("ul.tiles");
  const doubt = h("p.cause.warn", null, h("b", null, "Nobody fits."), " These come nearest.");
  const draw = ({ track, probability }) => tile(track, percent(probability), footer(track));
  return (hits) =>
    hits.length
      ? [hits[0].probability < least && doubt, showList(list, hits, draw, (hit) => hit.track.id)]
      : empty("search", "Nobody fits", "Only people whose pictures are still kept can be found.");
}

const probeCard = (image, title, line) =>
  h(
    ".probe.card",
    null,
    image,
    h("", null, h("h2", null, title), h("p.muted", null, line)),
    clear("Clear"),
  );

function byClothes(asked, signal) {
  const { upper, lower, backpack } = asked;
  const results = hitList({ least: 0 }); // colours are uncertain: a right hit may get 20%
  const find = () =>
    get("search/clothes", { upper, lower, backpack, ...scopeOf(asked), limit: HITS });
  return region(async () => results(await find()), signal, "edit");
}

function byTrack(asked, signal) {
  const top = h("");
  let probe = null;
  const join = (track) => onSingleClick(() => answer(probe, track, true));
  const footer = (track) =>
    hub.status.may_write && h("button.yes", { onclick: join(track) }, "Same person");
  const results = hitList({ footer });
  const card = (track) =>
    probeCard(
      picture(track),
      `Others like person ${track.person}`,
      `${track.camera}, ${moment(track.started)}`,
    );
  const load = async () => {
    probe = await get(`tracks/${Number(asked.like)}`);
    const hits = await get(`search/track/${probe.id}`, { ...scopeOf(asked), limit: HITS });
    return [showList(top, [probe], card, trackKey), results(hits)];
  };
  return region(load, signal, "edit");
}

function byPhoto(asked, signal) {
  const file = photos[asked.photo];
  if (!file)
    return empty("upload", "Choose the photo again", "It is not kept when the page is reloaded.");
  const pick = Number(asked.pick) || 1;
  const src = URL.createObjectURL(file);
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  const post = async (path) => (await request(path, { method: "POST", body: file })).json();
  const outline = ([left, top, right, bottom], at) =>
    h("a", {
      href: address({ ...asked, pick: at + 1 }),
      "aria-label": `Person ${at + 1} in the photo`,
      "aria-current": at + 1 === pick && "true",
      style: {
        left: share(left, 1),
        top: share(top, 1),
        width: share(right - left, 1),
        height: share(bottom - top, 1),
        "z-index": Math.round(1 / ((right - left) * (bottom - top))), // a small one can be reached
      },
    });
  const results = hitList();
  let card = null;
  const load = async () => {
    if (!card) {
      const people = await post("search/people");
      const others = people.length > 1 ? " Click another to search for them." : "";
      card = probeCard(
        h(".photo", null, h("img", { src, alt: "Your photo" }), people.map(outline)),
        "Most like the person in the blue frame",
        `The photo is not kept.${others}`,
      );
    }
    return [
      card,
      results(await post(`search/photo${query({ pick, ...scopeOf(asked), limit: HITS })}`)),
    ];
  };
  return region(load, signal, "edit");
}

function filters(asked) {
  const { like, photo, pick } = asked;
  const choice = (name, any, values) =>
    h(
      "select",
      { name },
      h("option", { value: "" }, any),
      values.map((value) => h("option", { value, selected: value === asked[name] }, value)),
    );
  const kind = hub.status.origin
    ? { placeholder: "0:00:00", pattern: "\\d{1,6}(:\\d\\d){0,2}" }
    : { type: "datetime-local" };
  const time = (name) => h("input", { name, ...kind, value: asked[name] });
  const onsubmit = (event) => {
    event.preventDefault();
    const { person, ...typed } = Object.fromEntries(new FormData(event.target));
    location.hash = person
      ? `#/journey${query({ person })}`
      : address({ like, photo, pick, ...typed });
  };
  const backpack = { type: "checkbox", name: "backpack", value: "true", checked: !!asked.backpack };
  return h(
    "form.filters",
    { onsubmit },
    field(
      "Camera",
      choice(
        "camera",
        "All cameras",
        hub.status.cameras.map(({ name }) => name),
      ),
    ),
    field("From", time("since")),
    field("To", time("until")),
    !(like || photo) && [
      field("Top", choice("upper", "Any colour", COLOURS)),
      field("Trousers or skirt", choice("lower", "Any colour", COLOURS)),
      h("label.check", null, h("input", backpack), "Backpack"),
      field(
        "Person",
        h("input", { name: "person", type: "number", min: 1, placeholder: "Anyone" }),
      ),
    ],
    h("button.primary", { "data-focus": "search" }, "Search"),
  );
}

export function search(parameters, signal) {
  const asked = Object.fromEntries(parameters);
  const usePhoto = (file) => {
    const { camera, since, until } = asked;
    if (file) location.hash = address({ photo: photos.push(file) - 1, camera, since, until });
  };
  const chooser = h("input", {
    type: "file",
    accept: "image/*",
    hidden: true,
    onchange: () => usePhoto(chooser.files[0]),
  });
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener(
    "drop",
    (event) => (event.preventDefault(), usePhoto(event.dataTransfer.files[0])),
    { signal },
  );
  addEventListener("paste", (event) => usePhoto(event.clipboardData.files[0]), { signal });
  const dressed = asked.upper || asked.lower || asked.backpack;
  const results = asked.photo ? byPhoto : asked.like ? byTrack : dressed ? byClothes : byTime;
  return [
    heading(
      "Search",
      "By camera, time and clothes, by a sighting, or by a photo.",
      h(
        "button",
        { onclick: () => chooser.click(), title: "Or drop or paste one here" },
        icon("upload"),
        "Search by photo",
      ),
      chooser,
    ),
    filters(asked),
    results(asked, signal),
  ];
}
