// One camera's lines, zones and masks, on its still and its heat map.

import { get, query, send } from "../api.js";
import { h, show } from "../dom.js";
import { hub } from "../hub.js";
import { board } from "../parts/board.js";
import { amount, choice, note } from "../parts/panels.js";
import { footageStart } from "../parts/range.js";
import { dialog, empty, heading, notice, region } from "../parts/states.js";
import { still } from "../parts/still.js";

const BOX = [
  [0.35, 0.45],
  [0.65, 0.45],
  [0.65, 0.8],
  [0.35, 0.8],
];
const KINDS = {
  line: {
    points: [
      [0.25, 0.7],
      [0.75, 0.7],
    ],
    mark: "Entrance to the site",
  },
  zone: { points: BOX, mark: "Staff only" },
  mask: { points: BOX.map(([x, y]) => [x, +(y - 0.35).toFixed(2)]) },
};
const DAYS = 7; // that the heat map and the counts cover, on a live hub
const drafts = new Map(); // by camera: unsaved work outlives a change of view

function shapesOf({ lines, zones, masks, entrances, staff_zones }) {
  const named = (kind, shapes, marked) =>
    Object.entries(shapes).map(([name, points]) => ({
      kind,
      name,
      points,
      marked: marked.includes(name),
    }));
  return [
    ...named("line", lines, entrances),
    ...named("zone", zones, staff_zones),
    ...masks.map((points) => ({ kind: "mask", name: "mask", points })),
  ];
}

function drawingOf(shapes) {
  const [lines, zones, masks] = Object.keys(KINDS).map((kind) =>
    shapes.filter((shape) => shape.kind === kind),
  );
  const byName = (some) => Object.fromEntries(some.map(({ name, points }) => [name, points]));
  const marked = (some) => some.filter((shape) => shape.marked).map(({ name }) => name);
  return {
    masks: masks.map(({ points }) => points),
    lines: byName(lines),
    zones: byName(zones),
    entrances: marked(lines),
    staff_zones: marked(zones),
  };
}

/** From clear through yellow to red. The browser's scaling smooths the cells. */
function heatMap(rows) {
  const canvas = h("canvas.heat", { width: rows[0].length, height: rows.length });
  const warm = rows.flat().filter(Boolean);
  const hot = warm.sort((a, b) => a - b)[Math.floor(0.98 * warm.length)];
  const pen = canvas.getContext("2d");
  rows.forEach((row, y) =>
    row.forEach((seconds, x) => {
      const heat = seconds && Math.min(Math.sqrt(seconds / hot), 1);
      pen.fillStyle = `hsl(${60 * (1 - heat)} 100% 50% / ${0.8 * heat})`;
      pen.fillRect(x, y, 1, 1);
    }),
  );
  return canvas;
}

function backdrop(camera, signal) {
  const element = still(".backdrop", camera, (image) => {
    image.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
    element.classList.add("filled");
    return image;
  });
  hub.addEventListener("status", element.refresh, { signal });
  element.refresh();
  return element;
}

function countsOf(shape, camera, { lines, zones }) {
  const same = ({ name, camera: its }) => name === shape.name && its === camera;
  const found = { line: lines, zone: zones, mask: [] }[shape.kind].find(same);
  if (!found) return shape.kind === "mask" ? "Nothing under it is looked at" : "Save to count it";
  const counts =
    shape.kind === "line"
      ? `${amount(found.inward.total)} in, ${amount(found.outward.total)} out`
      : `People: ${amount(found.people.total)}`;
  return hub.status.recorded ? counts : `${counts} in ${DAYS} days`;
}

async function editor(camera, signal) {
  const { recorded, time, may_write: editable } = hub.status;
  const since = recorded ? footageStart() : new Date(new Date(time) - DAYS * 86400e3).toJSON();
  const getReport = () => get("report", { since, step: "day" });
  let [drawing, report, heat] = await Promise.all([
    get("drawing", { camera }),
    getReport(),
    get("heat", { camera, since }),
  ]);
  const state = { shapes: drafts.get(camera) ?? shapesOf(drawing), selected: null, fresh: null };
  const asText = (shapes) => JSON.stringify(drawingOf(shapes));
  let saved = asText(shapesOf(drawing));
  const [list, canvas] = [h("ul.shapes"), heatMap(heat)];
  const saving = h("button.primary", null, "Save");
  const picture = board([backdrop(camera, signal), canvas], state, editable, () => noteChange());

  function noteChange() {
    saving.disabled = asText(state.shapes) === saved;
    if (saving.disabled) drafts.delete(camera);
    else drafts.set(camera, state.shapes);
    state.shapes.forEach((shape, n) =>
      list.children[n].classList.toggle("selected", shape === state.selected),
    );
  }

  function update(edit = () => {}, rows = true) {
    edit();
    if (rows) show(list, state.shapes.map(row));
    picture.update();
    noteChange();
  }

  function row(shape) {
    const { kind } = shape;
    const button = (label, edit) =>
      h(
        "button.plain",
        { type: "button", "data-focus": label, onclick: () => update(edit, label === "Remove") },
        label,
      );
    const name = h("input", {
      value: shape.name,
      required: true,
      maxlength: 100,
      disabled: !editable,
      "aria-label": `Name of the ${kind}`,
      oninput: () => update(() => (shape.name = name.value.trim()), false),
    });
    const mark = h("input", {
      type: "checkbox",
      checked: shape.marked,
      disabled: !editable,
      onchange: () => update(() => (shape.marked = mark.checked), false),
    });
    const remove = () => {
      state.shapes.splice(state.shapes.indexOf(shape), 1);
      state.fresh = null;
    };
    return h(
      `li.card.${kind}`,
      { onfocusin: () => update(() => (state.selected = shape), false) },
      kind === "mask" ? h("b", null, "Mask") : name,
      note(countsOf(shape, camera, report)),
      KINDS[kind].mark && h("label.check", null, mark, KINDS[kind].mark),
      editable &&
        h(
          ".controls",
          null,
          kind === "line" && button("Swap in and out", () => shape.points.reverse()),
          button("Remove", remove),
        ),
    );
  }

  function add(kind) {
    const isFirst =
      kind === "line" && !report.lines.length && !state.shapes.some((s) => s.kind === kind);
    let name = isFirst ? "entrance" : kind;
    for (let n = 2; kind !== "mask" && state.shapes.some((shape) => shape.name === name); n++)
      name = `${kind} ${n}`;
    const shape = { kind, name, points: structuredClone(KINDS[kind].points), marked: isFirst };
    update(() => state.shapes.push((state.selected = state.fresh = shape)));
  }

  async function save(submit) {
    submit.preventDefault();
    const wanted = drawingOf(state.shapes);
    const kept = [wanted.lines, wanted.zones, wanted.masks].flatMap(Object.keys).length;
    if (kept < state.shapes.length)
      return notice("Two have the same name: change one.", { failed: true });
    try {
      const answer = await send("PUT", `drawing${query({ camera })}`, wanted);
      if (answer.counting) saved = JSON.stringify(wanted);
      report = await getReport();
      update(() => (state.fresh = null));
      if (answer.paste === null) return notice(answer.note, { failed: !answer.counting });
      dialog("For site.toml", [
        h("p", null, answer.note),
        note(`It goes in the [[camera]] table of “${camera}”. Keep the masks that are there.`),
        h("code.block.paste", null, answer.paste),
      ]);
    } catch (error) {
      notice(error.message, { failed: true });
    }
  }

  update();
  const adding = Object.keys(KINDS).map((kind) =>
    h("button", { type: "button", onclick: () => add(kind) }, `Add ${kind}`),
  );
  const toggle = h("input", { type: "checkbox", checked: true });
  toggle.onchange = () => (canvas.hidden = !toggle.checked);
  return h(
    ".drawing",
    null,
    h(
      "",
      null,
      picture,
      heat.flat().some(Boolean)
        ? h("label.check", null, toggle, "Heat map: where people stood and walked")
        : note("There are no paths from this camera to make a heat map of."),
      editable &&
        note(
          "Add a shape, then drag on the picture to draw it. Move it by its name, and its points ",
          "one by one: with a mouse, a finger, or Tab and the arrow keys. Delete removes a point.",
        ),
    ),
    h(
      "form",
      { onsubmit: save },
      editable && h(".controls", null, adding),
      list,
      editable && saving,
    ),
  );
}

export function draw(parameters, signal) {
  const names = hub.status.cameras.map(({ name }) => name);
  const camera = parameters.get("camera") ?? names[0];
  const go = (at) => (location.hash = `#/draw${query({ camera: names[at] })}`);
  return [
    heading(
      "Lines and zones",
      "Draw them on the floor: people are counted by their feet. They count the past too.",
      names.length > 1 && choice("Camera", names, names.indexOf(camera), go),
      h("a.button", { href: "#/site" }, "See the figures"),
    ),
    camera
      ? region(() => editor(camera, signal), signal, null)
      : empty("cameras", "No cameras yet", "Lines and zones are drawn on a camera's picture."),
  ];
}

addEventListener("beforeunload", (leaving) => drafts.size && leaving.preventDefault());
