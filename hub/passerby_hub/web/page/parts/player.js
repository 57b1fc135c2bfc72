// Plays a person's visits one after another. The hub sends JPEG frames, so no codec is needed.

import { query, request, send } from "../api.js";
import { h, show, showList } from "../dom.js";
import { duration, moment, offsetText, percent, secondsBetween } from "../format.js";
import { hub } from "../hub.js";
import { icon } from "./icons.js";
import { field } from "./panels.js";
import { act } from "./states.js";
import { hue } from "./track.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4];
const RATE = 30; // frames a second of the viewer's time, at most
const LONGEST_WAIT_MS = 1000; // for a gap in the footage
const fileName = (path) => path.split(/[\\/]/).pop();

/** Reads no faster than it is asked, which in turn holds the hub back. */
async function* frames(asked, signal) {
  const answer = await request(`footage${query(asked)}`, { signal });
  const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done;) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const { time, jpeg } of lines.map((line) => JSON.parse(line))) {
      const image = h("img", { src: `data:image/jpeg;base64,${jpeg}` });
      await image.decode();
      yield { time: +new Date(time), image };
    }
  }
}

function linkText({ by_operator, probability }) {
  if (by_operator) return h("span.chip.warn", null, "By an operator");
  return probability !== null && h("span.muted", null, percent(probability));
}

export function player(signal) {
  let person = null;
  let visits = [];
  let current = null;
  let time = 0; // of the frame that is shown, in ms
  let playing = false;
  let run = null;

  const canvas = h("canvas", { role: "img", "aria-label": "The footage", onclick: toggle });
  const trouble = h(".trouble", { hidden: true });
  const button = h("button.primary", { onclick: toggle });
  const caption = h("span.clip");
  const scrubber = h("input", {
    type: "range",
    step: 200,
    "aria-label": "Position in the visit",
    oninput: () => start(current, +new Date(current.entry) + Number(scrubber.value), playing),
  });
  const speed = h(
    "select",
    { "aria-label": "Speed", onchange: () => playing && start(current, time, true) },
    SPEEDS.map((value) => h("option", { value, selected: value === 1 }, `${value}×`)),
  );
  const list = h("ol", { "aria-label": "Visits" });

  const row = (visit) =>
    h(
      "li",
      null,
      h(
        "button.visit",
        {
          "aria-current": visit === current && "true",
          onclick: () => element.play(visit.tracks[0]),
        },
        h("span.spread", null, h("b.clip", null, visit.camera), linkText(visit)),
        h(
          "span",
          null,
          `${moment(visit.entry)} · ${duration(secondsBetween(visit.entry, visit.exit))}`,
        ),
        h(
          "span.file.muted.small",
          { title: visit.file },
          h("span.clip", null, fileName(visit.file)),
          `at ${offsetText(visit.offset)}`,
        ),
      ),
    );

  function showState() {
    show(button, icon(playing ? "pause" : "play"));
    button.ariaLabel = playing ? "Pause" : "Play";
    showList(list, visits, row, (visit) => visit.tracks[0]);
  }

  function draw(frame) {
    time = frame.time;
    Object.assign(canvas, { width: frame.image.naturalWidth, height: frame.image.naturalHeight });
    canvas.getContext("2d").drawImage(frame.image, 0, 0);
    canvas.dataset.time = time;
    scrubber.max = new Date(current.exit) - new Date(current.entry);
    scrubber.value = time - new Date(current.entry);
    show(caption, h("b", null, current.camera), " ", moment(time));
  }

  /** Shows the first frame from `from` on, and if `goesOn` the rest of the journey. */
  async function start(visit, from, goesOn) {
    run?.abort();
    const own = (run = new AbortController());
    [playing, trouble.hidden] = [goesOn, true];
    try {
      for (; visit; visit = visits[visits.indexOf(current) + 1], from = null) {
        current = visit;
        showState();
        const since = new Date(from ?? visit.entry).toJSON();
        const rate = Math.min(RATE / speed.value, 60);
        let due = null;
        for await (const frame of frames(
          { camera: visit.camera, since, until: visit.exit, person, rate },
          own.signal,
        )) {
          const step = Math.min((frame.time - time) / speed.value, LONGEST_WAIT_MS);
          due = Math.max(due === null ? 0 : due + step, performance.now());
          await new Promise((wake) => setTimeout(wake, due - performance.now()));
          if (own.signal.aborted) return;
          draw(frame);
          if (!goesOn) return own.abort();
        }
        if (!goesOn) return;
      }
      time = null; // the end: Play begins again
    } catch (error) {
      if (own.signal.aborted) return;
      showTrouble(error);
    }
    playing = false;
    showState();
  }

  function toggle() {
    if (!playing)
      return time === null ? start(visits[0], null, true) : start(current, time || null, true);
    run.abort();
    playing = false;
    showState();
  }

  function showTrouble(error) {
    const onsubmit = async (event) => {
      event.preventDefault();
      const place = Object.fromEntries(new FormData(event.target));
      if (await act(() => send("PUT", "footage/place", place), "The footage was found."))
        start(current, null, true);
    };
    const form = h(
      "form",
      { onsubmit },
      field("The folder that holds it now", h("input", { name: "path", required: true })),
      h("button.primary", null, "Look there"),
    );
    const text = error.status ? error.message : "The footage stopped coming.";
    show(trouble, icon("warning"), h("p", null, text), error.moved && hub.status.may_write && form);
    trouble.hidden = false;
  }

  const element = h(
    ".player.card",
    null,
    h(".screen", null, canvas, trouble),
    h(".transport", null, button, scrubber, caption, speed),
    h(".visits", null, list),
  );

  /** Takes the person's visits as they are now. What is playing plays on, if it is still theirs. */
  element.update = (id, latest) => {
    const same = current && latest.find((visit) => visit.tracks.includes(current.tracks[0]));
    [person, visits] = [id, latest];
    element.style.setProperty(...Object.entries(hue(id))[0]);
    if (!same) return void start(visits[0], null, false);
    current = same;
    showState();
  };

  /** Plays from a track's visit, at `from` or else at its entry. */
  element.play = (track, from = null) => {
    const visit = visits.find(({ tracks }) => tracks.includes(track)) ?? visits[0];
    element.scrollIntoView({ block: "nearest" });
    start(visit, from, true);
  };
  signal.addEventListener("abort", () => run?.abort());
  return element;
}
