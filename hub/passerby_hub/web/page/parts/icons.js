// Line icons on a grid of 24.

import { svg } from "../dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const PATHS = {
  matches: "M4 8h15m-4-4 4 4-4 4M20 16H5m4-4-4 4 4 4",
  review: `${circle(12, 12, 9)}M8 12.5l3 3 5-6`,
  search: `${circle(10.5, 10.5, 6.5)}M15.5 15.5 21 21`,
  site: `${circle(5.5, 17, 2.5)}${circle(12, 6, 2.5)}${circle(18.5, 17, 2.5)}M7 14.5l3.6-6M13.4 8.5l3.6 6M8.5 17h7`,
  cameras: "M5 6h9a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V8a2 2 0 0 1 2-2zM16 11l5-3v8l-5-3",
  person: `${circle(12, 8, 4)}M5 21a7 7 0 0 1 14 0`,
  yes: "M5 12.5l5 5 9-11",
  no: "M6 6l12 12M18 6 6 18",
  arrow: "M4 12h16m-6-6 6 6-6 6",
  upload: "M12 15V4m-5 5 5-5 5 5M4 16v4h16v-4",
  download: "M12 4v11m-5-5 5 5 5-5M4 16v4h16v-4",
  forget: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  answers: "M9 6h11M9 12h11M9 18h11M4 6h.1M4 12h.1M4 18h.1",
  undo: "M9 14 4 9l5-5M4 9h10a5.5 5.5 0 0 1 0 11h-3",
  play: "M8 5v14l11-7z",
  pause: "M8 5v14M16 5v14",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  warning: "M12 4 2.5 20h19zM12 10v4m0 3v.1",
  system: `${circle(12, 12, 8)}M12 4v16M15 5v14M17.5 7v10`,
  light: `${circle(12, 12, 4)}M12 2v2m0 16v2M2 12h2m16 0h2M5 5l1.5 1.5m11 11L19 19M5 19l1.5-1.5m11-11L19 5`,
  dark: "M20 14A8.2 8.2 0 1 1 10 4a7.1 7.1 0 0 0 10 10z",
};

export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
