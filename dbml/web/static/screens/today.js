// What is late, why, and who waits for it; then every run on a timeline, and those that have ended.
import { gather, list } from "../api.js";
import { HOUR_MS, NOTHING, counted, duration, ms, scoredMs, time, words } from "../format.js";
import { html } from "../html.js";
import { Badge, CaseLink, Empty, More, Panel, ProcessLink, RunChip, Search, Switch, Table, codeOf, keyOf, reasonOf, rowsWanted, toneOf } from "../parts/basics.js";
import { StepTimeline } from "../parts/steps.js";
import { Timeline, missOf } from "../parts/timeline.js";
import { choose, href, hrefOfRun } from "../route.js";

const SHOWN_CAUSES = 4;
const SHOWN_HELD_RUNS = 3;
const SHOWN_ENDED_CASES = 10;
const SPANS = { 3: "3 h", 6: "6 h", 24: "24 h", 168: "7 d", 1440: "60 d" };
const TROUBLES = ["stopped", "late", "at_risk", "held_up", "flagged"];
const ENDED_COLUMNS = [
  ["Process", (row) => html`<${ProcessLink} process=${row.process} />`],
  ["Outcome", (row) => html`<${Badge} code=${row.outcome} />`],
  ["Case", (row) => html`<${CaseLink} of=${row} />`],
  ["Started", (row) => time(row.started_at), "figure"],
  ["Ended", (row) => time(row.ended_at), "figure"],
  ["Deadline", (row) => time(row.deadline_at), "figure"],
  ["Errors", (row) => row.error_count || NOTHING, "figure"],
];

export const tab = "Today";
export const load = (choices) =>
  gather({
    causes: list("causes", {}, rowsWanted(choices, "causes", SHOWN_CAUSES)),
    runs: list("board", { search: choices.search?.trim(), standing: choices.standing }, rowsWanted(choices)),
    steps: list("step-forecast", { search: choices.search?.trim(), has_deadline: true }),
    ended: list("ended-cases", { search: choices.search?.trim() }, rowsWanted(choices, "ended", SHOWN_ENDED_CASES)),
  });

// Calm is claimed only while dbml itself is well: otherwise it may simply not know.
const isDoubtful = (status) => status.problem_count > 0 || status.is_forecast_stale;

function headline(status, hasFailures) {
  const { stopped, late, at_risk, held_up, flagged } = status.run_counts;
  const parts = [stopped && `${stopped} stopped`, late && `${late} late`, at_risk && `${at_risk} at risk`].filter(Boolean);
  if (parts.length) return parts.join(", ");
  if (isDoubtful(status)) return "This board may be missing trouble";
  return held_up || flagged || hasFailures ? "No deadline is at risk" : "Nothing is in trouble";
}

function Outlook({ run }) {
  const { eta_at, deadline_at } = run;
  // In whole minutes, so that it adds up with the two times as they are shown.
  const minutes = Math.floor(ms(deadline_at) / 60_000) - Math.floor(ms(eta_at) / 60_000);
  const size = Math.abs(minutes) === 1 ? "1 min" : duration(60 * Math.abs(minutes));
  const slack = minutes ? `${size} ${minutes < 0 ? "after" : "before"}` : "right at";
  return html`<p class="outlook">
    ${eta_at ? html`ETA <strong>${time(eta_at)}</strong>` : "No ETA"}
    ${deadline_at && (eta_at ? `, ${slack} its ${time(deadline_at)} deadline` : `; its deadline is ${time(deadline_at)}`)}
    ${run.standing === "at_risk" && deadline_at && minutes > 0 && `, yet the chance of a miss is ${missOf(run)}`}
  </p>`;
}

function Cause({ run, steps }) {
  const shown = run.held_runs.slice(0, SHOWN_HELD_RUNS);
  const others = run.held_run_count - shown.length;
  return html`<li class="cause ${toneOf(run.standing)}">
    <h3><a class="name" href=${hrefOfRun(run)}>${run.process}</a> <${Badge} code=${codeOf(run)} /></h3>
    <${Outlook} run=${run} />
    <p class="why">${run.trouble_at && `Since ${time(run.trouble_at)}: `}${reasonOf(run)}</p>
    ${steps.map((step) => html`<p class="why">Step ${step.activity}: deadline ${time(step.deadline_at)}, ${missOf(step)}${missOf(step) === "missed" ? "" : " chance of a miss"}</p>`)}
    <div class="behind">
      ${shown.length
        ? html`<p>${counted(run.held_run_count, "run waits", "runs wait")} for it <span class="quiet">deadline · miss</span></p>`
        : run.state !== "waiting" && html`<p class="quiet">It holds up no other run</p>`}
      ${shown.map((held) => html`<${RunChip} key=${keyOf(held)} run=${held}>${held.deadline_at && `${time(held.deadline_at)} · ${missOf(held)}`}<//>`)}
      ${others > 0 && html`<a class="rest" href=${href("graph", { process: run.process, show: "around" })}>${others} more, in the graph</a>`}
    </div>
  </li>`;
}

// The shortest span that holds the ETAs of most of the runs that matter.
function fittingHours(runs) {
  const etas = runs.filter((run) => run.standing !== "waiting" && run.eta_at).map((run) => ms(run.eta_at)).sort((a, b) => a - b);
  const neededMs = (etas[Math.floor(0.6 * etas.length)] ?? ms(runs[0]?.eta_at) ?? scoredMs) - scoredMs;
  return Object.keys(SPANS).find((hours) => hours * HOUR_MS >= neededMs) ?? 1440;
}

function NothingYet({ status }) {
  const [title, advice] = !status.last_row_at
    ? ["There is no log yet", html`Load one with <code>dbml load FILE</code>, or follow a table with <code>dbml attach</code>.`]
    : !status.scored_at
      ? ["Nothing has been scored yet", html`Run <code>dbml score</code> once, or <code>dbml run</code> to keep scoring.`]
      : [isDoubtful(status) ? headline(status) : "Nothing is running or due", html`The log's last row is from ${time(status.last_row_at)}. Coming runs show here once
          their process has a schedule: <code>dbml load FILE --kind schedules</code>.`];
  return html`<h1>${title}</h1><div class="panel"><${Empty}>${advice}<//></div>`;
}

const Ended = ({ ended, choices }) =>
  html`<${Panel} title="Ended in the last day" note="Failed and late ones first.">
    <${Table} rows=${ended} columns=${ENDED_COLUMNS} rowKey=${(row) => [row.process, row.case_id]}
      empty=${html`${choices.search ? "None matches." : "None has."} Older runs are under <a href=${href("processes", { search: choices.search })}>Processes</a>.`} />
    <${More} of=${ended} name="ended" />
  <//>`;

export function View({ causes, runs, steps, ended, status, choices }) {
  const counts = status.run_counts;
  if (!Object.keys(counts).length && !ended.length && !choices.search) return html`<${NothingYet} status=${status} />`;
  const hours = Object.hasOwn(SPANS, choices.hours) ? choices.hours : fittingHours(runs);
  const tools = html`<${Search} choices=${choices} label="Search runs" />
    <${Switch} name="hours" label="Time ahead" value=${hours} options=${SPANS} />`;
  const troubledSteps = (run) =>
    steps.filter((step) => step.run_number === run.run_number && step.miss_probability >= status.alert_probability).slice(0, SHOWN_HELD_RUNS);
  const filter = (standing) => html`<button key=${standing} class="badge ${toneOf(standing)}"
    aria-pressed=${String(choices.standing === standing)}
    onClick=${() => choose({ standing: choices.standing === standing ? null : standing })}>${counts[standing] ?? 0} ${words(standing)}</button>`;
  return html`
    <div class="title">
      <h1 aria-live="polite">${headline(status, ended[0]?.outcome === "failed")}${status.is_stale && ` as of ${time(status.scored_at)}`}</h1>
      <div class="tools" role="group" aria-label="Show only">
        ${[...TROUBLES, "running", "waiting"].filter((standing) => counts[standing] || choices.standing === standing).map(filter)}
      </div>
    </div>
    ${causes.length > 0 && !choices.standing &&
    html`<section aria-label="Causes" class="causes">
      <ul>${causes.map((run) => html`<${Cause} key=${keyOf(run)} run=${run} steps=${troubledSteps(run)} />`)}</ul>
      <${More} of=${causes} name="causes" label="Show more causes" />
    </section>`}
    <${Panel} title="Runs" tools=${tools}>
      ${runs.length
        ? html`<${Timeline} runs=${runs} hours=${hours} status=${status} /><${More} of=${runs} />`
        : html`<${Empty}>${choices.search || choices.standing ? "No run that is open or due within a day matches." : "Nothing is running, or due within a day."}<//>`}
    <//>
    ${!choices.standing && steps.length > 0 &&
    html`<${Panel} title="Steps with a deadline"><${StepTimeline} forecast=${steps} status=${status} choices=${choices} namesRun /><//>`}
    ${!choices.standing && html`<${Ended} ended=${ended} choices=${choices} />`}
  `;
}
