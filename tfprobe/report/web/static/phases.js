// The phases of a run: their colours, their bars, and what lies under one of them.

import { select } from "./address.js";
import { bars, swatch } from "./bars.js";
import { button, card, h } from "./dom.js";
import { grouped, percent, place, seconds, sum } from "./format.js";
import { opsBars } from "./ops.js";
import { color } from "./plot.js";
import { loopsTable } from "./steps.js";
import { line, name, number, table, text } from "./table.js";

// From the bottom of a band up, with what each means.
export const PHASES = new Map([
  ["training", "Training steps"],
  ["validation", "Validation steps"],
  ["prediction", "Prediction steps"],
  ["input", "Waiting for the next batch"],
  ["callbacks", "Keras callbacks"],
  ["checkpoints", "Saving and loading"],
  ["python", "The program's own work after its first step"],
  ["preparation", "The program's own work before its first step"],
  ["tracing", "Building graphs from Python functions"],
  ["compiling", "Optimising and compiling graphs"],
  ["idle", "The program's own code, with no thread running"],
  ["import", "Importing modules"],
  ["startup", "Python starting"],
  ["exit", "Python ending"],
  ["tfprobe", "What tfprobe added"],
  ["unseen", "Time that nothing recorded"],
]);
const TOP = 8;

export const phaseColor = (phase) => color(PHASES.has(phase) ? `phase-${phase}` : "quiet");

function totals(rows) {
  return grouped(rows, (row) => row.phase)
    .map(([phase, own]) => [phase, sum(own.map((row) => row.seconds))])
    .sort(([, one], [, other]) => other - one);
}

/** Its card is below the chart, and often out of sight. */
export function choosePhase(changes) {
  select(changes);
  document.getElementById("phase")?.scrollIntoView({ block: "nearest" });
}

/** The legend of the bands, which also gives the chosen process's account. */
export function phaseButtons(rows, chosen, others) {
  const whole = sum(rows.map((row) => row.seconds));
  const own = totals(rows).filter(([phase, spent]) => spent >= 0.001 * whole || phase === chosen);
  const entry = ([phase, spent]) =>
    button(
      [swatch(phaseColor(phase)), phase, " ", h("span", { className: "about" }, `${seconds(spent)}, ${percent(spent / whole)}`)],
      () => choosePhase({ phase: phase === chosen ? null : phase }),
      { "aria-pressed": `${phase === chosen}`, "aria-label": phase, title: PHASES.get(phase) },
    );
  const elsewhere = others.filter((phase) => !own.some(([listed]) => listed === phase));
  const keys = elsewhere.map((phase) => h("span", { className: "about" }, swatch(phaseColor(phase)), phase));
  return h("div", { className: "phases", role: "group", "aria-label": "Phases" }, own.map(entry), keys);
}

/** `blames` are the findings whose cost lies in it. */
export function phaseCard(charts, phase, who, blames) {
  const rows = charts.phase_lines.filter((row) => row.phase === phase);
  if (!rows.length) return null;
  const loopIds = new Set(rows.flatMap((row) => row.loop_ids));
  const part = (title, content) => content && [h("h3", {}, title), content];
  const columns = [{ ...line, value: (row) => place(row) || "No line of yours" }, name("Mostly in", "calls"), number("Time", "seconds", seconds)];
  const blamed = [text("Finding", "title", { show: (title, row) => [row.mark(), title], className: "prose" }), line, number("Costs", "seconds", seconds)];
  const element = card(
    `${phase}: ${seconds(sum(rows.map((row) => row.seconds)))}${who ? ` in ${who}` : ""}`,
    `${PHASES.get(phase) ?? phase}.`,
    part("Blamed for it", table("Blamed for the phase", blames, blamed)),
    part("Its lines", table("Lines of the phase", rows.some((row) => row.file) ? rows : [], columns)),
    part("Its steps", loopsTable(charts.loops.filter((loop) => loopIds.has(loop.loop_id)))),
    part("Its ops", opsBars(charts.phase_ops.filter((op) => op.phase === phase))),
    h("div", { className: "tools" }, button("Show all phases", () => select({ phase: null }))),
  );
  return Object.assign(element, { id: "phase" });
}

export function phasesChart({ phase_lines: rows }, evidence) {
  const whole = sum(rows.map((row) => row.seconds));
  const row = ([phase, spent]) => ({
    label: phase,
    note: place(rows.find((one) => one.phase === phase && one.file) ?? {}),
    text: `${seconds(spent)}, ${percent(spent / whole)}`,
    isNamed: phase === evidence.phase,
    parts: [{ value: spent, color: phaseColor(phase) }],
  });
  return bars("Phases", totals(rows).filter(([phase], at) => at < TOP || phase === evidence.phase).map(row));
}

export function linesChart({ phase_lines: rows }) {
  const whole = sum(rows.map((row) => row.seconds));
  const lines = grouped(rows.filter((row) => row.file && row.phase !== "import"), (row) => `${row.file}:${row.line}`)
    .map(([, own]) => [own, sum(own.map((row) => row.seconds))])
    .sort(([, one], [, other]) => other - one);
  const row = ([own, spent]) => ({
    label: place(own[0]),
    note: own[0].calls,
    text: `${seconds(spent)}, ${percent(spent / whole)}`,
    parts: own.map((one) => ({ name: one.phase, value: one.seconds, color: phaseColor(one.phase), text: seconds(one.seconds) })),
  });
  return bars("Your lines", lines.slice(0, TOP).map(row));
}
