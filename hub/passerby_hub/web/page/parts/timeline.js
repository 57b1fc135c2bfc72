// A person's tracks on a lane for each camera, joined in the order in which they were walked.

import { h, svg } from "../dom.js";
import { clock, day, minute, moment, offsetSeconds, share } from "../format.js";
import { hub } from "../hub.js";
import { hue, stay } from "./track.js";

const TICK_SECONDS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400,
];
const seconds = (time) => new Date(time) / 1000;

/** Round times by the site's clock, at most `most` of them. */
function ticks(start, end, most) {
  const least = (end - start) / most;
  const step = TICK_SECONDS.find((size) => size >= least) ?? 86400 * Math.ceil(least / 86400);
  const offset = hub.status.origin ? 0 : -offsetSeconds(1000 * start);
  const label = step < 60 ? clock : step < 86400 ? minute : day;
  const found = [];
  for (let time = Math.ceil((start - offset) / step) * step + offset; time <= end; time += step) {
    found.push([time, label(1000 * time)]);
  }
  return found;
}

/** `choose(track)` is called at a click on its bar. */
export function timeline({ id, tracks }, choose) {
  const lanes = [...new Set(tracks.map((track) => track.camera))];
  const [first, last] = [
    seconds(tracks[0].started),
    Math.max(...tracks.map((track) => seconds(track.last_seen))),
  ];
  const margin = Math.max(0.04 * (last - first), 1);
  const [start, end] = [first - margin, last + margin];
  const x = (time) => share(time - start, end - start);
  const y = (track) => share(lanes.indexOf(track.camera) + 0.5, lanes.length);

  const walks = tracks.slice(1).map((track, at) => {
    const left = Math.min(seconds(tracks[at].last_seen), seconds(track.started));
    return svg("line", {
      class: "walk",
      x1: x(left),
      y1: y(tracks[at]),
      x2: x(seconds(track.started)),
      y2: y(track),
    });
  });
  const bars = tracks.map((track) => {
    const title = `${track.camera}, ${moment(track.started)}, ${stay(track)}`;
    const width = share(seconds(track.last_seen) - seconds(track.started), end - start);
    return h("button.stay", {
      title,
      tabindex: -1,
      onclick: () => choose(track),
      style: { left: x(seconds(track.started)), top: y(track), width },
    });
  });
  const marks = ticks(start, end, innerWidth < 720 ? 3 : 7).map(([time, label]) =>
    h("span.tick", { style: { left: x(time) } }, h("span", null, label)),
  );
  return h(
    ".timeline.card",
    { style: hue(id) },
    h(
      ".lanes",
      null,
      lanes.map((name) => h("span.clip", { title: name }, name)),
    ),
    h(".plot", null, marks, svg("svg", { "aria-hidden": "true" }, walks), bars),
  );
}
