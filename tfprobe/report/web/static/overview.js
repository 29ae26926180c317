// The first screen: the verdict, the run from start to end beside its source, and then each finding in full.

import { selected } from "./address.js";
import { phasesOfCost } from "./costs.js";
import { button, card, h, notes } from "./dom.js";
import { findingCard, findingMark } from "./findings.js";
import { counted } from "./format.js";
import { phaseButtons, phaseCard } from "./phases.js";
import { ownRows, processPicker, processesOf } from "./processes.js";
import { runChart } from "./run_chart.js";
import { sourceCard } from "./source.js";

const MAX_HEADLINES = 5;
// The notes that say how to read the findings: how long the whole job takes, and how much faster it could compute.
const LEADING_NOTES = ["planned", "speed"];

export function overviewView({ page, process, part, charts, openQuery }) {
  const processes = processesOf(page).toSorted((one, other) => (one.rank ?? -1) - (other.rank ?? -1));
  const own = ownRows(charts, process?.process);
  const phase = own.phase_lines.find((row) => row.phase === selected("phase"))?.phase;
  const chart = runChart(page, processes, process, phase);
  const drawn = page.workers.flatMap((worker) => worker.charts.bands.filter((row) => Math.max(...row.shares) >= 0.05));
  const hidden = process ? process.all_processes - charts.processes.length : 0;
  const about = `Click a phase for its lines, steps and ops.${hidden ? ` ${hidden} more of the processes are not drawn.` : ""}`;
  const whole =
    chart &&
    card("The whole run", about, chart, processPicker(page, { process, part }, "process"), phaseButtons(own.phase_lines, phase, [...new Set(drawn.map((row) => row.phase))]));
  const blames = page.items
    .map((item, index) => ({ ...item.location, item, title: item.title, seconds: item.cost_seconds, mark: () => findingMark(item, index) }))
    // A finding that follows from another counts the same seconds.
    .filter(({ item, seconds }) => seconds && !item.is_symptom && (!phase || phasesOfCost(item, processes).includes(phase)));
  return [
    headlines(page),
    h("div", { className: "beside" }, whole, sourceCard(page, own, phase, blames)),
    phase && phaseCard(own, phase, processes.length > 1 && process.label, blames),
    page.items.map((item, index) => findingCard(item, index, page, openQuery)),
    page.ideas.length > 0 && Object.assign(card("Things to try", "", notes(page.ideas)), { id: "ideas" }),
    card("The run", "", notes([...page.summary.map((line) => ["run", line]), ...page.notes.filter(([label]) => !LEADING_NOTES.includes(label))])),
  ];
}

function headlines({ items, all_clear: allClear, notes: all, ideas }) {
  const headline = (item, index) =>
    h("li", {}, findingMark(item, index), h("span", {}, h("strong", {}, item.title), h("span", { className: "qualifier" }, item.qualifier)));
  const more = items.length > MAX_HEADLINES && h("li", { className: "about" }, `${items.length - MAX_HEADLINES} more below`);
  const list = h("ol", { className: "headlines", "aria-label": "Findings" }, items.slice(0, MAX_HEADLINES).map(headline), more);
  const toIdeas = button(`${counted(ideas.length, "thing")} to try`, () => document.getElementById("ideas").scrollIntoView(), { className: "link" });
  const leading = [...all.filter(([label]) => LEADING_NOTES.includes(label)), ...(ideas.length ? [["next", toIdeas]] : [])];
  const verdict = allClear ? h("h2", {}, allClear) : list;
  return h("section", { className: `card verdict ${allClear ? "all-clear" : ""}` }, verdict, leading.length > 0 && notes(leading));
}
