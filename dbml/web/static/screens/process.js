// One process: its coming runs, its weekday profile and its history.
import { gather, list } from "../api.js";
import { NOTHING, WEEKDAYS, counted, duration, percent, time, unitFor, wall, words } from "../format.js";
import { html } from "../html.js";
import { Badge, CaseLink, Empty, Facts, More, Panel, ProcessLink, Table, rowsWanted } from "../parts/basics.js";
import { Chart, colour, plain } from "../parts/chart.js";
import { Dependencies, evidenceOf, isLearned } from "../parts/dependencies.js";
import { CriticalPath } from "../parts/path.js";
import { StepTimeline } from "../parts/steps.js";
import { href } from "../route.js";

const CHARTED_CASES = 200;
const LISTED_CASES = 15;
const JUDGED_RUNS = 30;
const NO_HISTORY = "No run of this process has finished yet.";

export const tab = "Processes";
export const subject = ({ process }) => process;
export function load(choices) {
  const { process } = choices;
  return gather({
    processes: list("processes", { process }),
    path: list("critical-path", { process }),
    edges: list("dependencies", { process }),
    forecast: list("step-forecast", { process }),
    stepEdges: list("step-dependencies", { process }),
    weekdays: list("weekdays", { process }),
    runs: list("runs", { process }, JUDGED_RUNS + rowsWanted(choices, "rows", LISTED_CASES)),
    cases: list("cases", { process }, rowsWanted(choices, "rows", CHARTED_CASES)),
  });
}

function WeekdayChart({ weekdays }) {
  if (!weekdays.length) return html`<${Empty}>${NO_HISTORY}<//>`;
  const [unit, length] = unitFor(Math.max(...weekdays.map((day) => day.mean_seconds)));
  const distances = (column) => weekdays.map((day) => Math.abs((day[column] ?? day.mean_seconds) - day.mean_seconds) / length);
  const texts = weekdays.map((day) => `${WEEKDAYS[day.weekday - 1]}: ${duration(day.mean_seconds)} over ${counted(day.case_count, "run")}`);
  const bars = {
    type: "bar",
    x: weekdays.map((day) => WEEKDAYS[day.weekday - 1]),
    y: weekdays.map((day) => day.mean_seconds / length),
    error_y: { array: distances("usual_high_seconds"), arrayminus: distances("usual_low_seconds"), color: colour("busy"), thickness: 1.5 },
    marker: { color: colour("band") },
    hovertext: texts,
    hoverinfo: "text",
  };
  const layout = { xaxis: { categoryarray: WEEKDAYS, range: [-0.5, 6.5] }, yaxis: { ticksuffix: ` ${unit}` }, bargap: 0.35 };
  return html`<${Chart} traces=${[bars]} layout=${layout} label=${texts.join(". ")} />`;
}

function HistoryChart({ cases }) {
  const ended = cases.filter((found) => found.net_seconds != null);
  if (!ended.length) return html`<${Empty}>${NO_HISTORY}<//>`;
  const [unit, length] = unitFor(Math.max(...ended.map((found) => found.net_seconds)));
  const points = (name, some, marker) => ({
    name,
    mode: "markers",
    marker,
    x: some.map((found) => wall(found.started_at)),
    y: some.map((found) => found.net_seconds / length),
    text: some.map((found) => `${plain(found.case_id)}<br>${duration(found.net_seconds)}${found.excluded_reason ? `, ${words(found.excluded_reason)}` : ""}`),
    hoverinfo: "text",
  });
  const traces = [
    points("Counted", ended.filter((found) => !found.excluded_reason), { color: colour("busy"), size: 6 }),
    points("Left out of statistics", ended.filter((found) => found.excluded_reason), { color: colour("warn"), size: 8, symbol: "x" }),
  ];
  const layout = { xaxis: { type: "date" }, yaxis: { ticksuffix: ` ${unit}`, rangemode: "tozero" } };
  return html`<${Chart} traces=${traces} layout=${layout} label="The length of ${counted(ended.length, "run")}, which the table of cases also lists." />`;
}

// `end` is the column of each edge that names the other process.
const Links = ({ label, edges, end }) =>
  edges.length > 0 &&
  html`<p class="links"><span class="quiet">${label}</span> ${edges.map(
    (edge) => html`<span key=${edge[end]}><${ProcessLink} process=${edge[end]} />${isLearned(edge) && html` <span class="quiet" title=${evidenceOf(edge)}>(learned)</span>`}</span>`,
  )}</p>`;

export function View({ processes: [found], path, edges, forecast, stepEdges, weekdays, runs, cases, status, choices }) {
  const { process } = choices;
  const title = html`<h1 class="name">${process}</h1>`;
  if (!found) return html`${title}<div class="panel"><${Empty}>There is no such process. <a href=${href("processes")}>Processes</a> lists them all.<//></div>`;
  const next = path.at(-1);
  const nextSteps = forecast.filter((step) => next && step.case_id === next.case_id && step.scheduled_at === next.scheduled_at);
  const judged = runs.slice(0, JUDGED_RUNS);
  const onTime = judged.filter((run) => run.outcome === "on_time").length;
  const listedCount = rowsWanted(choices, "rows", LISTED_CASES);
  const listed = Object.assign(cases.slice(0, listedCount), { hasMore: cases.hasMore || cases.length > listedCount });
  const lateness = new Map(runs.map((run) => [run.case_id, run.late_seconds]));
  const facts = [
    next && [next.case_id == null ? "Next ETA" : "ETA", time(next.eta_at), next.deadline_at && `deadline ${time(next.deadline_at)}`],
    ["Usually takes", duration(found.usual_seconds), "on a typical day"],
    judged.length > 0 && ["On time", percent(onTime / judged.length), `${onTime} of the last ${counted(judged.length, "run")}`],
    ["Calendar", found.calendar ?? "none", found.waits_for_file && `waits for ${found.waits_for_file}`],
  ];
  const columns = [
    ["Case", (row) => html`<${CaseLink} of=${row} />`],
    ["State", (row) => html`<${Badge} code=${row.state} />`],
    ["Started", (row) => time(row.started_at), "figure"],
    ["Took", (row) => duration(row.net_seconds), "figure"],
    ["Late by", (row) => (lateness.get(row.case_id) ? duration(lateness.get(row.case_id)) : ""), "figure"],
    ["Errors", (row) => row.error_count || NOTHING, "figure"],
    ["Left out as", (row) => words(row.excluded_reason ?? "")],
  ];
  return html`
    <div class="title">${title}</div>
    <${Facts} facts=${facts} />
    ${(next || edges.length > 0) &&
    html`<${Panel} title="Next run" note=${next?.reason ?? "None is open or due within a day."}
      tools=${edges.length > 0 && html`<a href=${href("graph", { process, show: "around" })}>See it in the graph</a>`}>
      ${next && html`<${CriticalPath} path=${path} />`}
      <${Links} label="Waits for" edges=${edges.filter((edge) => edge.process === process)} end="depends_on" />
      <${Links} label="Needed by" edges=${edges.filter((edge) => edge.process !== process)} end="process" />
    <//>`}
    ${nextSteps.length > 0 &&
    html`<${Panel} title="Steps to come" note=${next.case_id == null && "Until the run starts, only steps with a deadline are listed."}>
      <${StepTimeline} forecast=${nextSteps} status=${status} choices=${choices} />
    <//>`}
    <div class="columns">
      <${Panel} title="History" note="How long each run took, without the wait for restarts."><${HistoryChart} cases=${cases} /><//>
      <${Panel} title="By weekday" note="The mean, and the range that holds ${percent(status.interval_level)} of runs."><${WeekdayChart} weekdays=${weekdays} /><//>
    </div>
    <${Panel} title="Cases">
      <${Table} rows=${listed} columns=${columns} rowKey=${(row) => row.case_id} empty="The log has no case of this process yet." />
      <${More} of=${listed} />
    <//>
    ${stepEdges.length > 0 && html`<${Panel} title="Order of steps"><${Dependencies} edges=${stepEdges} ofSteps choices=${choices} /><//>`}
  `;
}
