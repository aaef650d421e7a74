// The dependency graph, with the blocked branches and the critical path to one process.
import { gather, list, loadScript } from "../api.js";
import { counted } from "../format.js";
import { html } from "../html.js";
import { Empty, Panel, ProcessLink, Switch } from "../parts/basics.js";
import { Dependencies, isLearned } from "../parts/dependencies.js";
import { Network } from "../parts/network.js";
import { CriticalPath } from "../parts/path.js";
import { choose } from "../route.js";

const mostBesideTrouble = () => (matchMedia("(max-width: 760px)").matches ? 0 : 40);
// Laying out more takes seconds.
const MOST_LAID_OUT = 300;
const isInTrouble = (run) => !["running", "waiting"].includes(run.standing);

export const tab = "Graph";
export async function load(choices) {
  const { runs, edges } = await gather({
    runs: list("board", { is_next: true }),
    edges: list("dependencies"),
    library: loadScript("static/vendor/dagre.js"),
  });
  // Unasked, the path shown is that to the last run behind the worst trouble.
  const worst = runs.find((run) => isInTrouble(run) && (run.held_run_count || run.cause_process));
  const selected = choices.process ?? runs.findLast((run) => worst && run.cause_process === (worst.cause_process ?? worst.process))?.process;
  const path = selected ? await list("critical-path", { process: selected }) : [];
  return { runs, edges: edges.filter((edge) => edge.process !== edge.depends_on), selected, path };
}

// Everything that can be reached from `name` along the edges, in one direction.
function reach(name, edges, from, to) {
  const next = Map.groupBy(edges, (edge) => edge[from]);
  const found = new Set([name]);
  for (const known of found) next.get(known)?.forEach((edge) => found.add(edge[to]));
  return found;
}

export function View({ runs, edges, selected, path, choices }) {
  const linked = [...new Set(edges.flatMap((edge) => [edge.depends_on, edge.process]))].sort();
  if (!linked.length) {
    return html`<h1>Dependencies</h1>
      <div class="panel"><${Empty}>No process is known to wait for another, and the log shows none yet. Load a file with the columns <code>process</code> and${" "}
        <code>depends_on</code>: <code>dbml load FILE --kind dependencies</code>.<//></div>`;
  }
  const onPath = path.map((run) => run.process);
  const isLinked = Set.prototype.has.bind(new Set(linked));
  const troubled = runs.filter(isInTrouble).flatMap((run) => [run.cause_process, run.process]).filter(isLinked);
  // Each has what matters most first, since a long one is cut short.
  const views = {
    all: [...onPath, ...troubled, ...linked],
    trouble: [...onPath, ...troubled],
    around: [...onPath, ...reach(selected, edges, "process", "depends_on"), ...reach(selected, edges, "depends_on", "process")],
  };
  const most = troubled.length ? mostBesideTrouble() : MOST_LAID_OUT;
  const usual = linked.length > most ? "trouble" : "all";
  const show = Object.hasOwn(views, choices.show) ? choices.show : usual;
  const candidates = [...new Set(views[show])].filter(isLinked);
  const wanted = new Set(candidates.slice(0, MOST_LAID_OUT));
  const leftOut = candidates.length > wanted.size ? ` ${counted(candidates.length - wanted.size, "process does", "processes do")} not fit: choose one to see what is around it.` : "";
  const names = linked.filter((name) => wanted.has(name));
  const shown = edges.filter((edge) => wanted.has(edge.process) && wanted.has(edge.depends_on));
  const isOfSelected = (edge) => [edge.process, edge.depends_on].includes(selected);
  const learned = shown.filter(isLearned).sort((a, b) => isOfSelected(b) - isOfSelected(a));
  const tools = html`
    <select aria-label="Process" value=${selected ?? ""} onChange=${(event) => choose({ process: event.target.value })}>
      <option value="">Choose a process</option>
      ${linked.map((name) => html`<option key=${name} value=${name}>${name}</option>`)}
    </select>
    <${Switch} name="show" label="Processes shown" value=${show} options=${{ trouble: "In trouble", around: "Around it", all: "All" }} />
    <${Switch} name="size" label="Size" value=${choices.size ?? "full"} options=${{ full: "Full size", fit: "Fit" }} />`;
  return html`
    <div class="title"><h1>Dependencies</h1><div class="tools">${tools}</div></div>
    <${Panel} title="Critical path" note=${selected ? html`To the next run of <${ProcessLink} process=${selected} />. Each run waits longest for the one before it.` : "Choose a process to see what its next run waits for longest."}>
      ${selected && (path.length ? html`<${CriticalPath} path=${path} />` : html`<${Empty}>It has no run that is open or due within a day.<//>`)}
    <//>
    <${Panel} title="${names.length} of ${counted(linked.length, "linked process", "linked processes")}" note="Each box is a process's next run. It waits for those joined to its left.${leftOut}"
      tools=${html`<p class="key"><span><span class="sample on-path" />critical path</span><span><span class="sample blocked" />blocked</span><span><span class="sample learned" />learned</span></p>`}>
      ${names.length
        ? html`<${Network} names=${names} edges=${shown}
            runs=${new Map(runs.map((run) => [run.process, run]))} path=${onPath} selected=${selected} isFitted=${choices.size === "fit"} />`
        : html`<${Empty}>${show === "trouble" ? "No linked process is in trouble." : "Choose a process that has dependencies."}<//>`}
    <//>
    ${learned.length > 0 &&
    html`<${Panel} title="Learned from the log" note="To correct these, declare what a process waits for: its list replaces the learned one.">
      <${Dependencies} edges=${learned} choices=${choices} />
    <//>`}
  `;
}
