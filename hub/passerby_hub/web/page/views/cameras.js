// Each camera's health and what it sees, and how the outputs are doing.

import { query, request } from "../api.js";
import { h, show, showList } from "../dom.js";
import { count, duration, moment, number } from "../format.js";
import { hub } from "../hub.js";
import { icon } from "../parts/icons.js";
import { empty, heading, region } from "../parts/states.js";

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
      (camera.heard
        ? `Its worker last spoke at ${moment(camera.heard)}`
        : "No worker has connected"),
    camera.dropped_frames > 0 && `${count(camera.dropped_frames, "frame")} dropped`,
    camera.lost_messages > 0 && `${count(camera.lost_messages, "message")} lost`,
    camera.spool_bytes >= 1e6 && `${number(camera.spool_bytes / 1e6)} MB waiting`,
    Math.abs(camera.clock_offset) >= NOTABLE_OFFSET &&
      `clock off by ${duration(Math.abs(camera.clock_offset))}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** A card that `update` keeps fresh without its still blinking. */
function card(name) {
  const { recorded } = hub.status;
  const still = h(".still", null, icon("cameras"), "No still yet");
  const text = h(".camera-text");
  let taken = null;
  async function fetchStill() {
    const answer = await request(`still${query({ camera: name })}`);
    if (answer.headers.get("Last-Modified") === taken) return;
    taken = answer.headers.get("Last-Modified");
    const image = h("img", {
      src: URL.createObjectURL(await answer.blob()),
      alt: `What ${name} sees`,
    });
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    show(still, image, h("span.badge", null, moment(taken)));
  }
  const update = (camera) => {
    const [tone, state] = recorded
      ? ["", "Recorded"]
      : !camera.up
        ? ["bad", "Down"]
        : camera.cause
          ? ["warn", "Strained"]
          : ["good", "Working"];
    const link = {
      href: `#/search${query({ camera: name })}`,
      title: name,
      "data-focus": "camera",
    };
    still.classList.toggle("stale", !camera.up);
    show(
      text,
      h(
        "header",
        null,
        h("h2.clip", null, h("a", link, name)),
        h(`span.light${tone && `.${tone}`}`, null, state),
      ),
      camera.cause && h(`p.cause.${tone}`, null, camera.cause),
      h(
        "p.muted.small",
        null,
        recorded ? h("a", { href: link.href }, "See who passed it") : facts(camera),
      ),
    );
    if (!recorded) fetchStill().catch(() => {}); // it keeps the one it has
  };
  return Object.assign(h("article.camera.card", null, !recorded && still, text), { update });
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
    const links = [
      first > 0 && ["Previous", first - PAGE],
      first + PAGE < all.length && ["Next", first + PAGE],
    ];
    showList(paging, links.filter(Boolean), ([label, from]) =>
      h("a.button", { href: `#/cameras?from=${from}` }, label),
    );
    showList(outputs, hub.status.outputs, output);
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
    ? "A replay keeps no stills; its --video option draws what each camera saw."
    : "What each camera sees, with its masks and the people it is following.";
  return [heading("Cameras", line), region(load, signal, "status")];
}
