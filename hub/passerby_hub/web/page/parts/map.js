// Cameras on a ring, each beside the one it shares most traffic with, and arrows for the flows.

import { h, svg } from "../dom.js";
import { count, duration } from "../format.js";

const MOST_CAMERAS = 10; // more would not fit a phone
const MOST_FLOWS = 16;
const MOST_LABELS = 8;
const NODE = { width: 104, height: 44 };
const BEND = 0.16; // of an arrow's length: parts the two directions of one route

function ring(dwells, flows) {
  const waiting = dwells.toSorted((a, b) => b.visits - a.visits).slice(0, MOST_CAMERAS);
  const between = (a, b) =>
    flows
      .filter(({ origin, destination }) =>
        [origin, destination].every((name) => name === a.camera || name === b.camera),
      )
      .reduce((sum, flow) => sum + flow.count, 0);
  const order = [waiting.shift()];
  while (waiting.length) {
    waiting.sort((a, b) => between(b, order.at(-1)) - between(a, order.at(-1)));
    order.push(waiting.shift());
  }
  return order;
}

/** Where the way from a node's centre towards `aim` leaves its box, plus `gap`. */
function edgeOf([x, y], [aimX, aimY], gap) {
  const [dx, dy] = [aimX - x, aimY - y];
  const reach = Math.min(
    (NODE.width / 2 + gap) / Math.abs(dx),
    (NODE.height / 2 + gap) / Math.abs(dy),
  );
  return [x + dx * reach, y + dy * reach];
}

function arrow(flow, places, drawn) {
  const [from, to, most] = [places.get(flow.origin), places.get(flow.destination), drawn[0].count];
  const swing = drawn.some(
    ({ origin, destination }) => origin === flow.destination && destination === flow.origin,
  )
    ? BEND
    : 0;
  const bend = [
    (from[0] + to[0]) / 2 + (to[1] - from[1]) * swing,
    (from[1] + to[1]) / 2 - (to[0] - from[0]) * swing,
  ];
  const [start, end] = [edgeOf(from, bend, 4), edgeOf(to, bend, 13)];
  const at = (t) =>
    [0, 1].map(
      (axis) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * bend[axis] + t ** 2 * end[axis],
    );
  const title = `${flow.origin} to ${flow.destination}: ${count(flow.count, "time")}, typically ${duration(flow.seconds.median)}`;
  const line = svg(
    "path",
    {
      class: "flow",
      d: `M${start}Q${bend} ${end}`,
      "stroke-width": 1.5 + (4 * flow.count) / most,
      "marker-end": "url(#head)",
    },
    svg("title", null, title),
  );
  const [x, y] = at(0.45);
  return [
    line,
    svg("text", { x, y }, flow.seconds.median ? duration(flow.seconds.median) : "overlap"),
  ];
}

function draw(dwells, flows, width, height) {
  const cameras = ring(dwells, flows);
  const angles = cameras.map(
    (_, at) => (2 * Math.PI * at) / cameras.length - (cameras.length > 2 ? Math.PI / 2 : Math.PI),
  );
  const spread = (values, size, node) => {
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return values.map((value) =>
      most - least < 1e-6
        ? size / 2
        : node / 2 + 4 + ((value - least) / (most - least)) * (size - node - 8),
    );
  };
  const [xs, ys] = [
    spread(angles.map(Math.cos), width, NODE.width),
    spread(angles.map(Math.sin), height, NODE.height + 40),
  ];
  const places = new Map(cameras.map(({ camera }, at) => [camera, [xs[at], ys[at]]]));
  const drawn = flows
    .filter(({ origin, destination }) => places.has(origin) && places.has(destination))
    .slice(0, MOST_FLOWS);
  const arrows = drawn.map((flow) => arrow(flow, places, drawn));
  const head = {
    id: "head",
    markerUnits: "userSpaceOnUse",
    markerWidth: 12,
    markerHeight: 14,
    refX: 1,
    refY: 7,
    orient: "auto",
  };
  return [
    svg(
      "svg",
      { width, height },
      svg("marker", head, svg("path", { d: "M0 1 11 7 0 13z" })),
      arrows.map(([line]) => line),
      arrows.slice(0, MOST_LABELS).map(([, label]) => label),
    ),
    ...cameras.map(({ camera, visits }, at) => {
      const style = {
        left: `${xs[at]}px`,
        top: `${ys[at]}px`,
        width: `${NODE.width}px`,
        height: `${NODE.height}px`,
      };
      return h(
        "a.node",
        { href: `#/search?${new URLSearchParams({ camera })}`, title: camera, style },
        h("b.clip", null, camera),
        h("span.muted.small", null, count(visits, "visit")),
      );
    }),
  ];
}

export function siteMap({ dwells, flows }) {
  const map = h(".map", { style: { "min-height": `${dwells.length > 4 ? 500 : 300}px` } });
  new ResizeObserver(() =>
    map.replaceChildren(...draw(dwells, flows, map.clientWidth, map.clientHeight)),
  ).observe(map);
  return [
    map,
    dwells.length > MOST_CAMERAS &&
      h("p.muted.small", null, `The ${MOST_CAMERAS} busiest of ${count(dwells.length, "camera")}.`),
  ];
}
