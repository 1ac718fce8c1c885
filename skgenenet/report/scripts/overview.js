// The view of the whole network.

import { data, edges, hasPrior, label, passing } from "data.js";
import { byId, element, heading, key } from "elements.js";
import { drawRing } from "graphs.js";
import { asText, axis, band, COLOURS, clear, plot } from "plots.js";
import { areFew, courses, meansOverReplicates, sampleName } from "profiles.js";
import { edgeColumns, geneColumn, table } from "tables.js";

const [LEAST_EDGES, MAX_DRAWN_GENES, TARGETS_PER_HUB, HEAT_MAP_ROWS] = [10, 24, 4, 20];
const onlyNew = element("input", { type: "checkbox", checked: hasPrior });

function regulatorRows(accepted) {
  const rows = new Map();
  for (const [gene, expected] of data.expectedTargets.entries()) {
    if (expected) rows.set(gene, { gene, expected, accepted: 0, fresh: 0 });
  }
  for (const edge of edges) rows.get(edge.regulator).best ??= edge;
  for (const edge of accepted) {
    rows.get(edge.regulator).accepted += 1;
    rows.get(edge.regulator).fresh += !edge.prior;
  }
  return [...rows.values()].sort((a, b) => b.accepted - a.accepted || b.expected - a.expected);
}

function showRegulators(parent, accepted) {
  const columns = [
    geneColumn("regulator", (row) => row.gene),
    { title: "targets above the cut", value: (row) => row.accepted, digits: 0 },
    ...(hasPrior ? [{ title: "of them new", value: (row) => row.fresh, digits: 0 }] : []),
    { title: "expected targets", value: (row) => row.expected, digits: 1 },
    geneColumn("likeliest target", (row) => row.best.target),
  ];
  parent.append(
    table("regulators", columns, regulatorRows(accepted)),
    key("The expected number of targets is the sum of the probabilities of all its edges."),
  );
}

/** Choose the likeliest edges whose genes fit on a circle, and only a few of any one hub. */
function drawable(sorted) {
  const [genes, chosen, degree] = [new Set(), [], new Map()];
  for (const edge of sorted) {
    const added = [edge.regulator, edge.target].filter((gene) => !genes.has(gene));
    const nChosen = degree.get(edge.regulator) ?? 0;
    const isHub = nChosen >= TARGETS_PER_HUB && data.names.length > MAX_DRAWN_GENES;
    if (isHub || genes.size + added.length > MAX_DRAWN_GENES) continue;
    for (const gene of added) genes.add(gene);
    degree.set(edge.regulator, nChosen + 1);
    if (chosen.push(edge) >= 3 * MAX_DRAWN_GENES) break;
  }
  return chosen;
}

function showNetwork(cut) {
  const among = onlyNew.checked ? edges.filter((edge) => !edge.prior) : edges;
  const listed = passing(among, cut, LEAST_EDGES);
  const [picture, list] = [clear(byId("network")), clear(byId("edges"))];
  onlyNew.onchange = () => showNetwork(cut);
  if (hasPrior) picture.append(element("label", {}, onlyNew, " Only new findings"));
  if (!listed.length) return picture.append(key("There is no edge to show."));
  const drawn = drawable(listed);
  drawRing(picture, drawn);
  if (drawn.length < listed.length) {
    picture.append(key(`Only the likeliest edges are drawn, and few of any one regulator.`));
  }
  list.append(table("edges", edgeColumns("regulator", "target"), listed, 20));
  if (listed.at(-1).lead) list.append(key("Rows in italics miss the cut."));
}

function showSuggestions(parent) {
  if (!data.suggestions.length) return;
  const columns = [
    geneColumn("knockout", (row) => row[0]),
    { title: "why", value: (row) => row[1] },
  ];
  parent.append(
    element("p", {}, "These knockouts would settle the most doubt, the best first."),
    table("suggestions", columns, data.suggestions),
  );
}

function showConditions(parent) {
  const { names, genes, means } = data.conditions;
  if (!genes.length) return;
  parent.append(heading("Regulators whose activities differ between conditions"));
  const top = genes.slice(0, HEAT_MAP_ROWS);
  const ticks = (texts) => ({ tickvals: [...texts.keys()], ticktext: texts.map(asText) });
  const heatMap = {
    type: "heatmap",
    z: means.slice(0, HEAT_MAP_ROWS),
    customdata: top.map((gene) => names.map(() => gene)),
    zmin: -2,
    zmax: 2,
    colorscale: [COLOURS[0], "#ffffff", COLOURS[1]].map((colour, k) => [k / 2, colour]),
    colorbar: { title: { text: "activity" }, thickness: 12 },
    hovertemplate: "%{z:.2f}<extra></extra>",
  };
  plot(parent, [heatMap], {
    height: 160 + 20 * top.length,
    width: Math.min(parent.clientWidth, 300 + 130 * names.length),
    xaxis: axis("", ticks(names)),
    yaxis: axis("", { ...ticks(top.map(label)), autorange: "reversed" }),
  });
  const rows = genes.map((gene, k) => ({ gene, own: means[k] }));
  const where = (extreme) => (row) => names[row.own.indexOf(extreme(...row.own))];
  const columns = [
    geneColumn("regulator", (row) => row.gene),
    { title: "difference", value: ({ own }) => Math.max(...own) - Math.min(...own), digits: 2 },
    { title: "highest in", value: where(Math.max) },
    { title: "lowest in", value: where(Math.min) },
  ];
  parent.append(
    key(`Mean activity in standard deviations, over the times that the conditions share, or over
      all if they share none. It is read from a regulator's known targets, or else from its own
      level. This describes the samples; it is no test.`),
    table("activities", columns, rows),
  );
}

function showKnockouts(parent) {
  if (!data.knockouts.length) return;
  const columns = [
    { title: "knockout", value: (row) => row[1] },
    geneColumn("gene", (row) => row[0]),
    ...["log2 fold change", "change", "std"].map((title, k) => ({
      title,
      value: (row) => row[k + 2],
      digits: 2,
    })),
  ];
  parent.append(
    heading("The largest changes after the knockouts that you asked for"),
    table("knockouts", columns, data.knockouts, 24),
  );
}

function showCurves(parent) {
  if (!data.curves.length) return;
  const panels = data.curves.map(() => element("div", {}));
  parent.append(
    heading("How targets depend on their regulators"),
    element("div", { className: "columns" }, ...panels),
    key(`The likeliest edges: the target's next level with all else typical, and a 95% interval.
      Dots are the data, adjusted for the other regulators. Each curve is a fit of its own, so a
      flat one is a reason to doubt the edge.`),
  );
  for (const [k, curve] of data.curves.entries()) {
    const traces = [
      band(curve.grid, curve.low, curve.high, COLOURS[0]),
      { x: curve.points, y: curve.values, mode: "markers", marker: { color: "#666666", size: 4 } },
      { x: curve.grid, y: curve.mean, mode: "lines", line: { color: COLOURS[0] } },
    ];
    const [xaxis, yaxis] = [curve.regulator, curve.target].map((gene) => axis(label(gene)));
    plot(panels[k], traces, { height: 260, hovermode: false, xaxis, yaxis });
  }
}

function showFactors(parent) {
  if (!data.factors) return;
  const { x, y, shares } = data.factors;
  const { time, setAside } = data.samples;
  const dots = (rows, name, marker) => ({
    x: rows.map((row) => x[row]),
    y: rows.map((row) => y[row]),
    text: rows.map(sampleName),
    hoverinfo: "text",
    mode: "markers",
    name,
    marker,
  });
  const traces = courses.flatMap(({ name, rows, colour }) => {
    const sound = rows.filter((row) => !setAside[row]);
    const [across, up] = [x, y].map((values) => meansOverReplicates(sound, values)[1]);
    const line = { color: colour, width: 1 };
    return [
      { x: across, y: up, mode: "lines", line, hoverinfo: "skip", showlegend: false },
      { ...dots(sound, name, { color: colour }), showlegend: areFew },
    ];
  });
  const steady = [...time.keys()].filter((row) => time[row] === null && !setAside[row]);
  const failed = [...time.keys()].filter((row) => setAside[row]);
  traces.push(dots(steady, "steady states", { color: "#999999" }));
  traces.push(dots(failed, "set aside", { color: "#222222", symbol: "x", size: 10 }));
  const [xaxis, yaxis] = shares.map((x, k) => axis(`factor ${k + 1} (${Math.round(100 * x)}%)`));
  plot(parent, traces, { height: 400, showlegend: true, xaxis, yaxis });
  parent.append(
    key(`The samples on the two strongest factors of probabilistic PCA [2], with each series joined
      in order of time. Look for a sample far from its line, or series that group by batch.`),
  );
}

let isFilled = false;

/** Fill the view if it is new, and return the function that draws its edges at a cut. */
export function showOverview() {
  if (!isFilled) {
    showSuggestions(byId("suggestions"));
    showConditions(byId("conditions"));
    showKnockouts(byId("knockouts"));
    showCurves(byId("curves"));
    showFactors(byId("factors"));
    isFilled = true;
  }
  return (cut) => {
    showRegulators(clear(byId("regulators")), passing(edges, cut));
    showNetwork(cut);
  };
}
