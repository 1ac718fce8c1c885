// Connect the search box, the slider and the address to the two views.

import { address, data, edges, passing } from "data.js";
import { byId, count } from "elements.js";
import { showGene } from "gene.js";
import { showOverview } from "overview.js";
import { clear } from "plots.js";
import { connectSearch } from "search.js";

const slider = byId("cut");
const genesByAddress = new Map(data.names.map((_, gene) => [address(gene), gene]));
// Below the floor the page holds only some of the edges.
const lowest = data.edges.floor && Math.min(1, Math.floor(100 * data.edges.floor + 1) / 100);
let cut = Math.max(data.cut, lowest);
let drawAtCut;

function showCount() {
  const accepted = passing(edges, cut);
  const nFalse = Math.round(accepted.reduce((sum, edge) => sum + 1 - edge.probability, 0));
  const doubt = accepted.length ? `, about ${nFalse.toLocaleString("en")} false` : "";
  byId("accepted").value = `${cut.toFixed(2)}: ${count(accepted.length, "edge")}${doubt}`;
}

function showView() {
  const gene = genesByAddress.get(location.hash);
  byId("overview").hidden = gene !== undefined;
  const view = Object.assign(clear(byId("gene")), { hidden: gene === undefined });
  drawAtCut = gene === undefined ? showOverview() : showGene(view, gene);
  drawAtCut(cut);
  scrollTo(0, 0);
}

Object.assign(slider, { min: lowest, value: cut });
let frame;
slider.oninput = () => {
  cut = Number(slider.value);
  showCount();
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => drawAtCut(cut));
};
addEventListener("hashchange", showView);
connectSearch(byId("search"), byId("matches"));
showCount();
showView();
