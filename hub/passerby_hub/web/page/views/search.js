// Search by time and camera, by a sighting, or by a photo.

import { get, query, request } from "../api.js";
import { h, show, showList } from "../dom.js";
import { instant, moment, percent } from "../format.js";
import { hub } from "../hub.js";
import { icon } from "../parts/icons.js";
import { answer } from "../parts/pair.js";
import { empty, heading, region } from "../parts/states.js";
import { picture, tile } from "../parts/track.js";

function byTime(parameters, signal) {
  const asked = Object.fromEntries(parameters);
  const list = h("ul.tiles");
  const paging = h(".paging");
  return region(async () => {
    const page = await get("tracks", {
      ...asked,
      since: instant(asked.since),
      until: instant(asked.until),
    });
    if (!page.items.length) {
      return asked.camera || asked.since || asked.until
        ? empty(
            "search",
            "Nobody fits",
            "Try a longer time, or all cameras.",
            h("a.button", { href: "#/search" }, "Clear the search"),
          )
        : empty(
            "person",
            "Nobody has been seen yet",
            "Everyone who passes a camera is listed here.",
            h("a.button", { href: "#/cameras" }, "Check the cameras"),
          );
    }
    showList(paging, page.next ? [page.next] : [], (before) =>
      h("a.button", { href: `#/search${query({ ...asked, before })}` }, "Older"),
    );
    return [showList(list, page.items, tile), paging];
  }, signal);
}

/** The gallery answers at once. Earlier persons take longer, so they come below it when ready. */
function alike(probe, title, line, find, signal, footer = () => null) {
  const tiles = (hits) =>
    h(
      "ul.tiles",
      null,
      hits.map(({ track, probability }) => tile(track, percent(probability), footer(track))),
    );
  const recent = find("gallery");
  const loadEarlier = async () => {
    const hits = await find("earlier");
    if (hits.length) return h("section", null, h("h2", null, "Seen earlier"), tiles(hits));
    return (
      !(await recent).length &&
      empty(
        "search",
        "Nobody to compare with",
        "Nobody else has been seen, or their pictures have expired.",
      )
    );
  };
  return recent.then((hits) => [
    h(
      ".probe.card",
      null,
      probe,
      h("", null, h("h2", null, title), h("p.muted", null, line)),
      h("a.button", { href: "#/search" }, "Clear"),
    ),
    tiles(hits),
    region(loadEarlier, signal, null),
  ]);
}

function byTrack(id, signal) {
  const load = async () => {
    const probe = await get(`tracks/${id}`);
    const join = (track) => async () => (await answer(probe, track, true)) && content.refresh();
    const footer = (track) =>
      hub.status.may_write && h("button.yes", { onclick: join(track) }, "Same person");
    const find = (among) => get(`search/track/${id}`, { among });
    return alike(
      picture(probe),
      `Others like person ${probe.person}`,
      `${probe.camera}, ${moment(probe.started)}`,
      find,
      signal,
      footer,
    );
  };
  const content = region(load, signal, null);
  return content;
}

function byPhoto(file, signal) {
  const src = URL.createObjectURL(file);
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  const probe = h(".picture", null, h("img", { src, alt: "Your photo" }));
  const find = async (among) =>
    (await request(`search/photo?among=${among}`, { method: "POST", body: file })).json();
  const line = "The largest person in it was compared. The photo is not kept.";
  return region(() => alike(probe, "Most like your photo", line, find, signal), signal, null);
}

export function search(parameters, signal) {
  const like = parameters.get("like");
  const results = h("", null, like ? byTrack(Number(like), signal) : byTime(parameters, signal));
  const usePhoto = (file) => {
    if (!file) return;
    history.pushState(null, "", "#/search?photo");
    show(results, byPhoto(file, signal));
    chooser.value = "";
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

  const field = (label, control) => h("label.field", null, h("span", null, label), control);
  const kind = hub.status.origin
    ? { placeholder: "0:00:00", pattern: "\\d{1,6}(:\\d\\d){0,2}" }
    : { type: "datetime-local" };
  const time = (name) => h("input", { name, ...kind, value: parameters.get(name) });
  const options = hub.status.cameras.map(({ name }) =>
    h("option", { value: name, selected: name === parameters.get("camera") }, name),
  );
  const onsubmit = (event) => {
    event.preventDefault();
    const { person, ...asked } = Object.fromEntries(new FormData(event.target));
    location.hash = person ? `#/journey${query({ person })}` : `#/search${query(asked)}`;
  };
  return [
    heading(
      "Search",
      "By time and camera, by a sighting, or by a photo.",
      h(
        "button",
        { onclick: () => chooser.click(), title: "Or drop or paste one here" },
        icon("upload"),
        "Search by photo",
      ),
      chooser,
    ),
    h(
      "form.filters",
      { onsubmit },
      field(
        "Camera",
        h("select", { name: "camera" }, h("option", { value: "" }, "All cameras"), options),
      ),
      field(
        "Person",
        h("input", { name: "person", type: "number", min: 1, placeholder: "Anyone" }),
      ),
      field("From", time("since")),
      field("To", time("until")),
      h("button.primary", { "data-focus": "search" }, "Search"),
    ),
    results,
  ];
}
