// One case: how its ETA moved, its flags, what waits for it, and its steps: their ETAs, and their usual times.
import { gather, list } from "../api.js";
import { NOTHING, chance, counted, duration, ms, number, percent, roundTimes, time, timeRange, words } from "../format.js";
import { html } from "../html.js";
import { Badge, Empty, Facts, Meter, Panel, ProcessLink, RunChip, Switch, Table, keyOf, reasonOf, toneOf } from "../parts/basics.js";
import { Chart, colour } from "../parts/chart.js";
import { StepTimeline } from "../parts/steps.js";
import { missOf } from "../parts/timeline.js";

const MOST_PREDICTIONS = 1000;
const MOST_STEPS_UNFILTERED = 60;
const MOST_HELD_RUNS = 50;
const MOST_AXIS_LABELS = 6;

export const tab = "Today";
export const subject = ({ process, case_id }) => `${process} ${case_id}`;
export function load({ process, case_id }) {
  const ofCase = { process, case_id };
  return gather({
    cases: list("cases", ofCase),
    runs: list("board", ofCase),
    outcomes: list("runs", ofCase, 1),
    held: list("board", { behind: process }, MOST_HELD_RUNS),
    steps: list("steps", ofCase),
    forecast: list("step-forecast", ofCase),
    nextSteps: list("next-steps", ofCase),
    flags: list("anomalies", ofCase),
    history: list("prediction-history", ofCase, MOST_PREDICTIONS),
  });
}

// Plotly's own time axis knows no zones, and would fold back on itself when the clocks do.
function timeAxis(times) {
  const [least, most] = [Math.min(...times), Math.max(...times)];
  const margin = Math.max(60_000, (most - least) / 20);
  const range = [least - margin, most + margin];
  const ticks = roundTimes(...range, MOST_AXIS_LABELS);
  return { type: "linear", range, tickvals: ticks.map((tick) => tick.at), ticktext: ticks.map((tick) => tick.label) };
}

function EtaChart({ history, found, deadline, status }) {
  const ticks = history.filter((tick) => tick.eta_at).toReversed();
  if (!ticks.length) return html`<${Empty}>No tick gave this case an ETA: it ended before one ran, or its process had no finished run to go by.<//>`;
  const x = ticks.map((tick) => ms(tick.scored_at));
  const finishes = (column) => ticks.map((tick) => ms(tick.scored_at) + 1000 * tick[column]);
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  const level = (name, at, tone, dash) =>
    at && { name, x: [x.length > 1 ? x[0] : ms(found.started_at), x.at(-1)], y: [ms(at), ms(at)], mode: "lines", line: { color: colour(tone), dash, width: 1.5 }, hoverinfo: "skip" };
  const traces = [
    { ...edge, y: finishes("remaining_low_seconds"), showlegend: false },
    { ...edge, y: finishes("remaining_high_seconds"), name: `${percent(status.interval_level)} range`, fill: "tonexty", fillcolor: colour("band") },
    { x, y: finishes("remaining_seconds"), name: "ETA", mode: ticks.length < 30 ? "lines+markers" : "lines", line: { color: colour("busy") },
      text: ticks.map((tick) => `At ${time(tick.scored_at)} the ETA was ${time(tick.eta_at)}`), hoverinfo: "text" },
    level("Deadline", deadline, "bad", "dash"),
    level("Ended", found.ended_at, "good", "dot"),
  ].filter(Boolean);
  const axisOf = (side) => timeAxis(traces.flatMap((trace) => trace[side]));
  return html`<${Chart} traces=${traces} layout=${{ xaxis: axisOf("x"), yaxis: axisOf("y"), hovermode: "closest", hoverdistance: -1 }}
    label="The ETA moved from ${time(ticks[0].eta_at)} to ${time(ticks.at(-1).eta_at)} over ${counted(ticks.length, "tick")}." />`;
}

function Steps({ steps, choices }) {
  const show = choices.steps ?? (steps.length > MOST_STEPS_UNFILTERED ? "notable" : "all");
  const isNotable = (step) => step.flag_count || step.error_count || step.state === "running";
  const rows = show === "all" ? steps : steps.filter(isNotable);
  const most = Math.max(...rows.flatMap((step) => [step.net_seconds ?? 0, step.usual_seconds ?? 0]));
  const codeOf = (step) => (step.flag_count && step.state !== "failed" ? "flagged" : step.state);
  const columns = [
    ["Step", (step) => html`<span class="name">${step.activity}</span>`],
    ["State", (step) => html`<${Badge} code=${step.state} /> ${step.flag_count > 0 && html`<${Badge} code="flagged" />`}`],
    ["Took", (step) => duration(step.net_seconds), "figure"],
    ["Usually", (step) => duration(step.usual_seconds), "figure"],
    ["Against the usual", (step) => html`<${Meter} value=${step.net_seconds} mark=${step.usual_seconds} most=${most} tone=${step.flag_count || step.state !== "finished" ? toneOf(codeOf(step)) : "idle"} />`, "bar"],
    ["Started", (step) => time(step.started_at), "figure"],
    ["Tries", (step) => step.attempt_count || NOTHING, "figure"],
    ["Rows", (step) => number(step.row_count), "figure"],
  ];
  const options = { notable: "Running or odd", all: `All ${steps.length}` };
  return html`<${Panel} title="Steps" note="Times leave out the wait for a restart. The mark on a bar is the usual time."
    tools=${steps.length > 0 && html`<${Switch} name="steps" label="Steps shown" value=${show} options=${options} />`}>
    <${Table} rows=${rows} columns=${columns} rowKey=${(step) => step.activity}
      empty=${steps.length ? "No step is running, has failed or is flagged." : "The log names no steps for this case."} />
  <//>`;
}

function NextSteps({ nextSteps }) {
  const doubt = !nextSteps[0].is_trusted && "The model has not shown that it knows this process's order, so take these as hints.";
  return html`<${Panel} title="Likely next steps" note=${doubt}>
    <ol class="chips">
      ${nextSteps.map(
        (step) => html`<li class="chip busy"><span class="name">${step.activity ?? html`<em>the case ends</em>`}</span> <span class="quiet">${chance(step.probability)}</span></li>`,
      )}
    </ol>
  <//>`;
}

export function View({ cases: [found], runs: [run], outcomes: [outcome], held, steps, forecast, nextSteps, flags, history, status, choices }) {
  const title = html`<h1><${ProcessLink} process=${choices.process} /> <span class="name quiet">${choices.case_id}</span></h1>`;
  if (!found) return html`${title}<div class="panel"><${Empty}>The log has no such case. Its process's screen lists those that it has.<//></div>`;
  const waiting = held.filter((other) => other.cause_case_id === found.case_id);
  const unlisted = run && run.held_run_count - waiting.length;
  const delay = run?.delay_seconds;
  const facts = [
    run && ["ETA", time(run.eta_at), timeRange(run.eta_low_at, run.eta_high_at)],
    run?.deadline_at && ["Deadline", time(run.deadline_at), missOf(run) === "missed" ? "missed" : `${missOf(run)} chance of a miss`],
    !run && outcome?.deadline_at && ["Deadline", time(outcome.deadline_at), outcome.late_seconds ? `missed by ${duration(outcome.late_seconds)}` : words(outcome.outcome)],
    run?.percent_complete != null && ["Progress", percent(run.percent_complete / 100), delay != null && `${duration(Math.abs(delay))} ${delay < 0 ? "earlier" : "later"} than usual`],
    run?.usual_seconds != null && ["Usually takes", duration(run.usual_seconds), "on this weekday"],
    ["Started", time(found.started_at)],
    found.ended_at && ["Ended", time(found.ended_at), `after ${duration(found.gross_seconds)}`],
    ["Errors", found.error_count, found.restart_seconds > 0 && `${duration(found.restart_seconds)} waiting for restarts`],
    found.excluded_reason && ["Left out of statistics", words(found.excluded_reason)],
  ];
  return html`
    <div class="title">${title}<${Badge} code=${found.state} /></div>
    ${run && html`<p class="lead">${reasonOf(run)}</p>`}
    <${Facts} facts=${facts} />
    ${forecast.length > 0 &&
    html`<${Panel} title="When each step ends" note="A step's times suppose that it runs. Those on the critical path decide when the run ends.">
      <${StepTimeline} forecast=${forecast} begun=${steps} status=${status} choices=${choices} />
    <//>`}
    <div class="columns">
      <${Panel} title="How the ETA moved"><${EtaChart} history=${history} found=${found} deadline=${(run ?? outcome)?.deadline_at} status=${status} /><//>
      <div>
        <${Panel} title="Flags">
          ${flags.length
            ? html`<ul class="lines">${flags.map((flag) => html`<li><span class="badge warn">${words(flag.kind)}</span> ${flag.reason}</li>`)}</ul>`
            : html`<${Empty}>Nothing about this case is flagged.<//>`}
        <//>
        ${run &&
        html`<${Panel} title="Waiting for it" note=${unlisted > 0 && `Besides these, ${counted(unlisted, "run")} more.`}>
          ${run.held_run_count
            ? html`<div class="chips">${waiting.map((other) => html`<${RunChip} key=${keyOf(other)} run=${other} />`)}</div>`
            : html`<${Empty}>It holds up no other run.<//>`}
        <//>`}
        ${nextSteps.length > 0 && html`<${NextSteps} nextSteps=${nextSteps} />`}
      </div>
    </div>
    <${Steps} steps=${steps} choices=${choices} />
  `;
}
