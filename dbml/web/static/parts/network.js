// Draws processes and their dependencies in layers, parents on the left.
import { ms, scoredMs, time } from "../format.js";
import { html } from "../html.js";
import { choose, href } from "../route.js";
import { codeOf, labelOf, toneOf } from "./basics.js";
import { evidenceOf, isLearned } from "./dependencies.js";

const NODE = { width: 176, height: 40 };
const LAYER_GAP = 48;
const MOST_NAME_CHARACTERS = 24;
// A graph shrinks this far to fit the window, and then scrolls.
const LEAST_SCALE = 0.85;
let laidOut = {};

// The layout depends on the names alone, so nodes stay put while their states change.
function layoutOf(names, edges) {
  const shape = JSON.stringify([names, edges.map((edge) => [edge.depends_on, edge.process])]);
  if (laidOut.shape !== shape) {
    // Nodes go by number, since dagre keeps them as keys of plain objects.
    const numbers = new Map(names.map((name, number) => [name, `n${number}`]));
    const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 8, edgesep: 3, ranksep: LAYER_GAP, marginx: 12, marginy: 12 });
    numbers.forEach((number) => graph.setNode(number, { ...NODE }));
    edges.forEach((edge) => graph.setEdge(numbers.get(edge.depends_on), numbers.get(edge.process), {}));
    dagre.layout(graph);
    laidOut = {
      shape,
      size: graph.graph(),
      nodeOf: (name) => graph.node(numbers.get(name)),
      bendsOf: (edge) => graph.edge(numbers.get(edge.depends_on), numbers.get(edge.process)).points.slice(1, -1),
    };
  }
  return laidOut;
}

const skippedBy = (edge, { bendsOf }) => bendsOf(edge).filter((_, index) => index % 2 === 1);
// The height of an edge halfway to the next layer.
const firstBend = (edge, layout) => (layout.nodeOf(edge.depends_on).y + (skippedBy(edge, layout)[0] ?? layout.nodeOf(edge.process)).y) / 2;

// An edge runs level through each layer that it skips, and curves only between layers, so it crosses no node.
function curve(edge, layout) {
  const [from, to] = [layout.nodeOf(edge.depends_on), layout.nodeOf(edge.process)];
  const skipped = skippedBy(edge, layout);
  let [x, y] = [from.x + NODE.width / 2, from.y];
  let path = `M${x},${y}`;
  for (const next of [...skipped, to]) {
    const left = next.x - NODE.width / 2;
    path += `C${(x + left) / 2},${y} ${(x + left) / 2},${next.y} ${left},${next.y}`;
    [x, y] = [next.x + NODE.width / 2, next.y];
    if (next !== to) path += `H${x}`;
  }
  return path;
}

// Names in one estate often share their start, so the end is kept too.
function shortened(name) {
  const characters = [...name];
  return characters.length > MOST_NAME_CHARACTERS ? `${characters.slice(0, 12).join("")}…${characters.slice(-11).join("")}` : name;
}

function stateOf(run) {
  if (!run) return "nothing due";
  if (run.standing === "waiting" && ms(run.scheduled_at) > scoredMs) return `due ${time(run.scheduled_at)}`;
  return `${labelOf(codeOf(run))} · ETA ${time(run.eta_at)}`;
}

function Node({ name, run, at, isSelected, isOnPath }) {
  const state = stateOf(run);
  const select = (event) => {
    event.preventDefault();
    choose({ process: name });
  };
  return html`<a href=${href("graph", { process: name })} onClick=${select} aria-label="${name}, ${state}" aria-current=${isSelected ? "true" : null}
    class="node ${toneOf(run?.standing)} ${isOnPath ? "on-path" : ""}" transform="translate(${at.x - NODE.width / 2},${at.y - NODE.height / 2})">
    <title>${name}${run && `\n${run.reason}`}</title>
    <rect ...${NODE} rx="6" />
    <text x="10" y="17">${shortened(name)}</text>
    <text x="10" y="32" class="state">${state}</text>
  </a>`;
}

// `runs` maps a process to its next run, and `path` lists the processes of the critical path, from the top.
export function Network({ names, edges, runs, path, selected, isFitted }) {
  const layout = layoutOf(names, edges);
  const { width, height } = layout.size;
  const isOnPath = (edge) => path.some((name, place) => name === edge.process && path[place - 1] === edge.depends_on);
  const kindOf = (edge) => (edge.is_blocked ? "blocked" : isOnPath(edge) || [edge.process, edge.depends_on].includes(selected) ? "near" : "");
  const line = (edge, kind) => html`<path class="edge ${kind}" d=${curve(edge, layout)} />`;
  const mark = (edge) => html`<circle class="learned" r="4" cx=${layout.nodeOf(edge.depends_on).x + NODE.width / 2 + LAYER_GAP / 2} cy=${firstBend(edge, layout)}>
    <title>Learned: ${edge.process} waits for ${edge.depends_on}. It ${evidenceOf(edge)}.</title>
  </circle>`;
  const inReadingOrder = (a, b) => layout.nodeOf(a).x - layout.nodeOf(b).x || layout.nodeOf(a).y - layout.nodeOf(b).y;
  return html`<div class="network">
    <svg viewBox="0 0 ${width} ${height}" width=${width} class=${isFitted ? "fitted" : ""} style=${{ minWidth: isFitted ? "0" : `${LEAST_SCALE * width}px` }}
      role="group" aria-label="Dependency graph">
      <g>${edges.filter(isOnPath).map((edge) => line(edge, "on-path"))}</g>
      <g>${edges.map((edge) => line(edge, kindOf(edge)))}</g>
      <g>${edges.filter(isLearned).map(mark)}</g>
      <g>${names.toSorted(inReadingOrder).map(
        (name) => html`<${Node} key=${name} name=${name} run=${runs.get(name)} at=${layout.nodeOf(name)}
          isSelected=${name === selected} isOnPath=${path.includes(name)} />`,
      )}</g>
    </svg>
  </div>`;
}
