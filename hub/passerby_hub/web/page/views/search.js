// Search by time and camera, by a sighting, or by a photo.

import { get, query, request } from "../api.js";
import { h, show, showList } from "../dom.js";
import { moment, percent } from "../format.js";
import { hub } from "../hub.js";
import { icon } from "../parts/icons.js";
import { answer } from "../parts/pair.js";
import { empty, heading, region } from "../parts/states.js";
import { picture, tile } from "../parts/track.js";

const REACH = "Only people who are still in the hub’s gallery can be found by their looks.";

function byTime(parameters, signal) {
  const asked = Object.fromEntries(parameters);
  const instant = (local) => local && new Date(local).toJSON();
  const list = h("ul.tiles");
  const paging = h(".paging");
  return region(async () => {
    const page = await get("tracks", { ...asked, since: instant(asked.since), until: instant(asked.until) });
    if (!page.items.length) {
      return asked.camera || asked.since || asked.until
        ? empty("search", "Nobody fits", "Try a longer time, or all cameras.", h("a.button", { href: "#/search" }, "Clear the search"))
        : empty("person", "Nobody has been seen yet", "Everyone who passes a camera is listed here.", h("a.button", { href: "#/cameras" }, "Check the cameras"));
    }
    showList(paging, page.next ? [page.next] : [], (before) => h("a.button", { href: `#/search${query({ ...asked, before })}` }, "Older"));
    return [showList(list, page.items, tile), paging];
  }, signal);
}

function alike(probe, title, line, hits, footer = () => null) {
  const tiles = hits.map(({ track, probability }) => tile(track, percent(probability), footer(track)));
  return [
    h(".probe.card", null, probe, h("", null, h("h2", null, title), h("p.muted", null, line)), h("a.button", { href: "#/search" }, "Clear")),
    hits.length ? h("ul.tiles", null, tiles) : empty("search", "Nobody to compare with", REACH, " Search by time for earlier ones."),
  ];
}

function byTrack(id, signal) {
  const load = async () => {
    const [probe, hits] = await Promise.all([get(`tracks/${id}`), get(`search/track/${id}`)]);
    const join = (track) => async () => (await answer(probe, track, true)) && content.refresh();
    const footer = (track) =>
      track.person === probe.person
        ? h("span.chip.good", null, "Linked")
        : hub.status.may_write && h("button.yes", { onclick: join(track) }, "Same person");
    return alike(picture(probe), `Most like person ${probe.person}`, `${probe.camera}, ${moment(probe.started)}`, hits, footer);
  };
  const content = region(load, signal, null);
  return content;
}

function byPhoto(file, signal) {
  const load = async () => {
    const hits = await (await request("search/photo", { method: "POST", body: file })).json();
    const src = URL.createObjectURL(file);
    signal.addEventListener("abort", () => URL.revokeObjectURL(src));
    return alike(h(".picture", null, h("img", { src, alt: "Your photo" })), "Most like your photo", "The largest person in it was compared. The photo is not kept.", hits);
  };
  return region(load, signal, null);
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
  const chooser = h("input", { type: "file", accept: "image/*", hidden: true, onchange: () => usePhoto(chooser.files[0]) });
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener("drop", (event) => (event.preventDefault(), usePhoto(event.dataTransfer.files[0])), { signal });
  addEventListener("paste", (event) => usePhoto(event.clipboardData.files[0]), { signal });

  const field = (label, control) => h("label.field", null, h("span", null, label), control);
  const time = (name) => h("input", { name, type: "datetime-local", value: parameters.get(name) });
  const options = hub.status.cameras.map(({ name }) => h("option", { value: name, selected: name === parameters.get("camera") }, name));
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = `#/search${query(Object.fromEntries(new FormData(event.target)))}`;
  };
  return [
    heading(
      "Search",
      "By time and camera, by a sighting, or by a photo.",
      h("button", { onclick: () => chooser.click(), title: "Or drop or paste one here" }, icon("upload"), "Search by photo"),
      chooser,
    ),
    h(
      "form.filters",
      { onsubmit },
      field("Camera", h("select", { name: "camera" }, h("option", { value: "" }, "All cameras"), options)),
      field("From", time("since")),
      field("To", time("until")),
      h("button.primary", { "data-focus": "search" }, "Search"),
    ),
    results,
  ];
}
