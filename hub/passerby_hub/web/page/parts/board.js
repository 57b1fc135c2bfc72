// A picture on which lines and polygons are drawn and moved: by mouse, touch or keyboard.
// A shape is {kind: "line" | "zone" | "mask", name, points}, with points as shares of the picture.

import { h, show, svg } from "../dom.js";
import { share } from "../format.js";

const KEY_STEP = 0.005; // and ten times that with Shift
const LEAST_DRAG = 0.03; // a shorter drag on the picture draws nothing
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const rounded = (value) => Math.round(1000 * value) / 1000;
const middle = (points) =>
  [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
const at = ([x, y]) => ({ left: share(x, 1), top: share(y, 1) });

/** The points, moved together as far as the picture allows. */
function moved(points, by) {
  const allowed = by.map((step, axis) => {
    const values = points.map((point) => point[axis]);
    return Math.min(Math.max(step, -Math.min(...values)), 1 - Math.max(...values));
  });
  return points.map((point) => point.map((value, axis) => rounded(value + allowed[axis])));
}

/**
 * `state` is {shapes, selected, fresh}: a drag on the picture draws the `fresh` shape anew.
 * Without `editable` it only shows them. Call `update` on the result after changing the state.
 */
export function board(picture, state, editable, onchange) {
  const overlay = h(".overlay");
  const element = h(".board", null, picture, overlay);

  const place = ({ clientX, clientY }) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return moved([[0, 0]], [(clientX - left) / width, (clientY - top) / height])[0];
  };

  function change(edit) {
    edit();
    element.update();
    onchange();
  }

  /** Follows the pointer. The board captures it, as what was grabbed is drawn anew meanwhile. */
  function drag(down, follow) {
    if (down.button) return;
    down.stopPropagation();
    down.preventDefault();
    const from = place(down);
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (move) => change(() => follow(from, place(move)));
    element.onlostpointercapture = () => (element.onpointermove = null);
  }

  /** Handlers that move some of a shape's corners. */
  function moving(shape, corners) {
    const move = (points, by) => {
      const shifted = moved(
        corners.map((corner) => points[corner]),
        by,
      );
      shape.points = points.map((point, n) => shifted[corners.indexOf(n)] ?? point);
      state.fresh = null;
    };
    return {
      onpointerdown(down) {
        const { points } = shape;
        down.target.focus({ preventScroll: true });
        drag(down, (from, to) => move(points, [to[0] - from[0], to[1] - from[1]]));
        change(() => (state.selected = shape));
      },
      onkeydown(key) {
        const size = KEY_STEP * (key.shiftKey ? 10 : 1);
        const by = ARROWS[key.key]?.map((sign) => sign * size);
        if (by) change(() => move(shape.points, by));
        if (by) key.preventDefault();
      },
    };
  }

  function handles(shape) {
    const { points } = shape;
    const isPolygon = shape.kind !== "line";
    return points.map((point, n) => {
      const remove = () => points.length > 3 && change(() => points.splice(n, 1));
      const between = middle([point, points[(n + 1) % points.length]]).map(rounded);
      return [
        h("button.handle", {
          style: at(point),
          "aria-label": `Point ${n + 1} of ${shape.name}`,
          "data-focus": `point-${n}`,
          ...moving(shape, [n]),
          onkeyup: ({ key }) => (key === "Delete" || key === "Backspace") && remove(),
        }),
        isPolygon &&
          h(
            "button.handle.between",
            {
              style: at(between),
              "aria-label": `Add a point after ${n + 1}`,
              "data-focus": `point-${n + 1}-new`,
              onpointerdown: (down) => down.stopPropagation(),
              onclick() {
                change(() => points.splice(n + 1, 0, between));
                overlay.querySelector(`[data-focus="point-${n + 1}"]`).focus();
              },
            },
            "+",
          ),
      ];
    });
  }

  /** An arrow from a line's middle, the way that counts as in. */
  function inward([[ax, ay], [bx, by]]) {
    const { clientWidth, clientHeight } = element;
    const angle = Math.atan2((by - ay) * (clientHeight || 9), (bx - ax) * (clientWidth || 16));
    const style = { ...at([(ax + bx) / 2, (ay + by) / 2]), "--angle": `${angle}rad` };
    return h("span.inward", { style }, h("b", null, "in"));
  }

  function marks(shape, n) {
    const { kind, name, points } = shape;
    const whole = editable && moving(shape, [...points.keys()]);
    const spot =
      kind === "line" ? middle([points[0], points[0], points[0], points[1]]) : middle(points);
    return [
      kind === "line" && inward(points),
      h(
        `${editable ? "button" : "span"}.tag.${kind}`,
        {
          style: at(spot),
          "data-focus": `shape-${n}`,
          onclick: () => change(() => (state.selected = shape)),
          ...whole,
        },
        name,
      ),
      editable && shape === state.selected && handles(shape),
    ];
  }

  element.update = () => {
    const outlines = state.shapes.map((shape) =>
      svg("polygon", { class: shape.kind, points: shape.points.join(" ") }),
    );
    const frame = { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" };
    element.classList.toggle("fresh", Boolean(state.fresh));
    show(overlay, svg("svg", frame, outlines), state.shapes.map(marks));
  };
  element.onpointerdown = (down) => {
    const shape = state.fresh;
    if (!shape) return;
    drag(down, ([ax, ay], [bx, by]) => {
      const sides = [Math.abs(bx - ax), Math.abs(by - ay)];
      const isLine = shape.kind === "line";
      if ((isLine ? Math.max(...sides) : Math.min(...sides)) < LEAST_DRAG) return;
      const corners = [
        [ax, ay],
        [bx, ay],
        [bx, by],
        [ax, by],
      ];
      shape.points = isLine ? [corners[0], corners[2]] : corners;
      state.fresh = null;
    });
  };
  new ResizeObserver(element.update).observe(element);
  return element;
}
