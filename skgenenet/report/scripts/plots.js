// What all pictures share.

import { address } from "data.js";
import { element } from "elements.js";

// Okabe and Ito's colours, which stay apart under colour blindness.
export const COLOURS = [
  "#0072B2",
  "#D55E00",
  "#009E73",
  "#CC79A7",
  "#E69F00",
  "#56B4E9",
  "#222222",
];

/** Plotly reads tags and entities in every label. */
export const asText = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const axis = (text, more = {}) => ({
  title: { text: asText(text) },
  automargin: true,
  zeroline: false,
  ...more,
});

/** Draw at the end of `parent`. A click on a point or a label with a gene opens that gene. */
export function plot(parent, traces, layout) {
  const box = parent.appendChild(element("div", { className: "plot" }));
  const margin = { l: 60, r: 20, t: 25, b: 45 };
  Plotly.newPlot(
    box,
    traces,
    { height: 300, margin, colorway: COLOURS, hovermode: "closest", showlegend: false, ...layout },
    { displaylogo: false, modeBarButtons: [["toImage"]], toImageButtonOptions: { format: "svg" } },
  );
  const open = (gene) => gene === undefined || location.assign(address(gene));
  box.on("plotly_click", ({ points }) => open(points[0].customdata));
  box.on("plotly_clickannotation", ({ index }) => open(Number(layout.annotations[index].name)));
}

/** Empty an element, and free its pictures. */
export function clear(parent) {
  for (const box of parent.querySelectorAll(".plot")) Plotly.purge(box);
  parent.replaceChildren();
  return parent;
}

export function band(x, low, high, colour, more = {}) {
  return {
    x: [...x, ...[...x].reverse()],
    y: [...low, ...[...high].reverse()],
    mode: "none",
    fill: "toself",
    fillcolor: `${colour}30`,
    hoverinfo: "skip",
    showlegend: false,
    ...more,
  };
}
