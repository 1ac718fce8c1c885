// Edges as graphs whose genes can be clicked.

import { hasPrior, label } from "data.js";
import { fullName, key } from "elements.js";
import { asText, COLOURS, plot } from "plots.js";

const MAX_LABEL = 24;
const HIDDEN = { visible: false, fixedrange: true };

function arrow(edge, from, to, bend) {
  const middle = {
    x: (from.x + to.x) / 2 + bend * (to.y - from.y),
    y: (from.y + to.y) / 2 - bend * (to.x - from.x),
  };
  const color = COLOURS[Number(edge.inhibits)];
  const width = 0.8 + 2 * edge.probability;
  const verb = edge.inhibits ? "inhibits" : "activates";
  const words = `${label(edge.regulator)} ${verb} ${label(edge.target)}`;
  return {
    x: [from.x, middle.x, to.x],
    y: [from.y, middle.y, to.y],
    mode: "lines+markers",
    opacity: edge.lead ? 0.35 : 1,
    line: { color, width, dash: edge.prior ? "dot" : "solid", shape: "spline" },
    marker: {
      symbol: edge.inhibits ? "line-ew" : "arrow",
      size: [0, 0, 12],
      angleref: "previous",
      standoff: 10,
      color,
      opacity: 1,
      line: { color, width: edge.inhibits ? 3 : 0 },
    },
    hoverinfo: ["skip", "text", "skip"],
    text: asText(`${words}: ${edge.probability.toFixed(2)}`),
  };
}

function draw(parent, nodes, arrows, layout) {
  const dots = {
    x: nodes.map((node) => node.x),
    y: nodes.map((node) => node.y),
    customdata: nodes.map((node) => node.gene),
    text: nodes.map((node) => asText(fullName(node.gene))),
    hoverinfo: "text",
    mode: "markers",
    marker: { size: 13, color: "white", line: { color: "#222222", width: 2 } },
  };
  const annotations = nodes.map(({ gene, x, y, side, lift = 0 }) => ({
    x,
    y,
    name: String(gene),
    text: asText(label(gene).slice(0, MAX_LABEL) + (label(gene).length > MAX_LABEL ? "…" : "")),
    xanchor: ["right", "center", "left"][side + 1],
    xshift: 10 * side,
    yshift: side ? lift : y < 0 ? -22 : 22,
    bgcolor: "#ffffffcc",
    showarrow: false,
    captureevents: true,
  }));
  const margin = { l: 0, r: 0, t: 10, b: 10 };
  plot(parent, [...arrows, dots], { annotations, margin, dragmode: false, ...layout });
  const prior = hasPrior ? " Solid lines are new findings, and dotted ones are in the prior." : "";
  parent.append(
    key(
      `Arrows activate and bars inhibit. Pale lines miss the cut.${prior} Click a gene to open it.`,
    ),
  );
}

/** Draw a few edges, with their genes on a circle. */
export function drawRing(parent, edges) {
  const firstSeen = [...new Set(edges.map((edge) => edge.regulator))];
  const own = (gene) => edges.filter((edge) => edge.regulator === gene).map((edge) => edge.target);
  const genes = [...new Set(firstSeen.flatMap((gene) => [gene, ...own(gene)]))];
  const nodes = genes.map((gene, k) => {
    const angle = (2 * Math.PI * k) / genes.length;
    const [x, y] = [Math.sin(angle), Math.cos(angle)];
    return { gene, x, y, side: Math.abs(x) < 1e-6 ? 0 : Math.sign(x), lift: 10 * y ** 3 };
  });
  const at = (gene) => nodes[genes.indexOf(gene)];
  const arrows = edges.map((edge) => {
    const [from, to] = [at(edge.regulator), at(edge.target)];
    // Between neighbours, a straight line would run through the genes on the way.
    return arrow(edge, from, to, Math.min(0.5, 0.14 / Math.hypot(to.x - from.x, to.y - from.y)));
  });
  draw(parent, nodes, arrows, {
    height: Math.min(620, 300 + 14 * genes.length),
    xaxis: { ...HIDDEN, range: [-1.7, 1.7] },
    yaxis: { ...HIDDEN, range: [-1.25, 1.25], scaleanchor: "x" },
  });
}

/** Draw a gene between its regulators, on the left, and its targets. */
export function drawNeighbourhood(parent, gene, incoming, outgoing) {
  const centre = { gene, x: 0, y: 0, side: 0 };
  const column = (some, end, side) =>
    some.map((edge, k) => ({ gene: edge[end], x: side, y: (some.length - 1) / 2 - k, side }));
  const [left, right] = [column(incoming, "regulator", -1), column(outgoing, "target", 1)];
  const arrows = [
    ...incoming.map((edge, k) => arrow(edge, left[k], centre, 0)),
    ...outgoing.map((edge, k) => arrow(edge, centre, right[k], 0)),
  ];
  // Many arrows meet at the centre, so their heads stay further off.
  for (const one of arrows.slice(0, incoming.length)) one.marker.standoff = 14 + 6 * left.length;
  const nRows = Math.max(left.length, right.length, 3);
  draw(parent, [centre, ...left, ...right], arrows, {
    height: 40 + 26 * nRows,
    xaxis: { ...HIDDEN, range: [-1.6, 1.6] },
    yaxis: { ...HIDDEN, range: [-nRows / 2, nRows / 2] },
  });
}
