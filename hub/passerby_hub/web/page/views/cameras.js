// Each camera's health and what it sees, and how the outputs are doing.

import { query } from "../api.js";
import { h, showList } from "../dom.js";
import { count, duration, moment, number } from "../format.js";
import { hub } from "../hub.js";
import { empty, heading, pagingLinks, region } from "../parts/states.js";
import { still } from "../parts/still.js";

const PAGE = 24;
const NOTABLE_OFFSET = 1; // seconds; the hub corrects any offset, but a large one hints at a fault
const EXAMPLE = '[[camera]]\nname = "entrance"\nurl = "rtsp://user:password@192.168.1.20/stream"';

function facts(camera) {
  const people = hub.status.people[camera.name];
  return [
    camera.up &&
      camera.frames_per_second != null &&
      `${+camera.frames_per_second.toFixed(1)} frames/s`,
    camera.up && `${typeof people === "number" ? people : "nobody"} in view`,
    !camera.up &&
      camera.since &&
      `${camera.finished ? "Ended" : "Down since"} ${moment(camera.since)}`,
    !camera.up && !camera.heard && "No worker has connected",
    camera.dropped_frames > 0 && `${count(camera.dropped_frames, "frame")} dropped`,
    camera.lost_messages > 0 && `${count(camera.lost_messages, "message")} lost`,
    camera.spool_bytes >= 1e6 && `${number(camera.spool_bytes / 1e6)} MB waiting`,
    Math.abs(camera.clock_offset) >= NOTABLE_OFFSET &&
      `clock off by ${duration(Math.abs(camera.clock_offset))}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function state({ up, cause, finished }) {
  if (hub.status.recorded) return [cause ? "warn" : "", "Recorded"];
  if (!hub.connected) return ["", "Unknown"];
  if (up) return cause ? ["warn", "Needs a look"] : ["good", "Working"];
  return finished ? ["", "Finished"] : ["bad", "Down"];
}

/** A card that `update` keeps fresh without its still blinking. */
function card(name) {
  const { recorded } = hub.status;
  const picture = still(".still", name, (image, taken) => [
    image,
    h("span.badge", null, moment(taken)),
  ]);
  const text = h("");
  const update = (camera) => {
    const [tone, word] = state(camera);
    const link = {
      href: `#/search${query({ camera: name })}`,
      title: name,
      "data-focus": "camera",
    };
    picture.classList.toggle("stale", !recorded && !(camera.up && hub.connected));
    const lines = h(
      ".camera-text",
      null,
      h(
        "header",
        null,
        h("h2.clip", null, h("a", link, name)),
        h("span", { class: `light ${tone}` }, word),
      ),
      camera.cause && h("p", { class: `cause ${tone}` }, camera.cause),
      h(
        "p.muted.small",
        null,
        recorded
          ? h("a", { href: link.href }, "See who passed it")
          : hub.connected && facts(camera),
      ),
      h(
        "a.button",
        { href: `#/draw${query({ camera: name })}`, "data-focus": "draw" },
        "Lines, zones and masks",
      ),
    );
    showList(
      text,
      [lines],
      () => lines,
      () => name,
    );
    picture.refresh();
  };
  return Object.assign(h("article.camera.card", null, picture, text), { update });
}

const output = ({ name, behind, trouble }) =>
  h(
    "li.card.output",
    null,
    h("b", null, name),
    h(
      "span.muted",
      null,
      trouble
        ? `${trouble}; ${count(behind, "event")} waiting`
        : behind > 1000
          ? `${count(behind, "event")} to catch up on`
          : "Up to date",
    ),
    hub.connected &&
      h(`span.light.${trouble ? "bad" : "good"}`, null, trouble ? "Retrying" : "Delivering"),
  );

export function cameras(parameters, signal) {
  const first = Number(parameters.get("from")) || 0;
  const [grid, paging, outputs] = [h(".cameras"), h(".paging"), h("ul.outputs")];
  const outputSection = h("section", null, h("h2", null, "Outputs"), outputs);
  const load = () => {
    const all = hub.status.cameras.toSorted(
      (a, b) => a.up - b.up || a.name.localeCompare(b.name, undefined, { numeric: true }),
    );
    const shown = all.slice(first, first + PAGE);
    showList(
      grid,
      shown.map((camera) => camera.name),
      card,
    );
    shown.forEach((camera, at) => grid.children[at].update(camera));
    pagingLinks(paging, {
      Previous: first > 0 && `#/cameras?from=${first - PAGE}`,
      Next: first + PAGE < all.length && `#/cameras?from=${first + PAGE}`,
    });
    showList(outputs, hub.status.outputs, output, ({ name }) => name);
    return [
      all.length
        ? [grid, paging]
        : empty(
            "cameras",
            "No cameras yet",
            "Add each one to site.toml, then start ",
            h("code", null, "passerby run site.toml"),
            ".",
            h("code.block", null, EXAMPLE),
          ),
      hub.status.outputs.length > 0 && outputSection,
    ];
  };
  const line = hub.status.recorded
    ? "A frame from each camera, with its masks."
    : "What each camera sees, with its masks and the people it is following.";
  return [heading("Cameras", line), region(load, signal, "status")];
}
