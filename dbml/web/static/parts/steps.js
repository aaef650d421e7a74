// Steps on one time axis: those that have ended, and the forecast of the rest.
import { ms, percent, scoredMs, time } from "../format.js";
import { html } from "../html.js";
import { hrefOfRun } from "../route.js";
import { Badge, More, rowsWanted, toneOf } from "./basics.js";
import { Frame, Outlook, Track, axisOver } from "./timeline.js";

const SHOWN_STEPS = 40;
const LEAST_MARGIN_MS = 30_000;
const NEARLY_CERTAIN = 0.995;

function codeOf(step, status) {
  if (step.state === "failed" || !step.deadline_at) return step.state;
  if (ms(step.deadline_at) < scoredMs) return "late";
  return step.miss_probability >= status.alert_probability ? "at_risk" : step.state;
}

function noteOf(step) {
  if (step.state === "finished") return `ended ${time(step.ended_at)}`;
  const parts = [
    step.is_critical && "on the critical path",
    step.run_probability != null && step.run_probability < NEARLY_CERTAIN && `${percent(step.run_probability)} likely to run`,
    step.state === "waiting" && step.waiting_on && `after ${step.waiting_on}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

function Row({ step, axis, status, namesRun }) {
  const code = codeOf(step, status);
  const startedAt = step.started_at ?? (step.state === "running" ? step.expected_start_at : null);
  const past = [["spent", startedAt, step.ended_at ?? scoredMs], ["wait", step.state === "failed" && step.ended_at, scoredMs]];
  return html`<tr class=${step.is_critical ? "critical" : ""}>
    <td class="standing"><${Badge} code=${code} /></td>
    <th scope="row" class="run">
      ${namesRun ? html`<a class="name" href=${hrefOfRun(step)}>${step.process} / ${step.activity}</a>` : html`<span class="name">${step.activity}</span>`}
      <span class="quiet" title=${noteOf(step)}>${noteOf(step)}</span>
    </th>
    <td class="lane"><${Track} run=${step} tone=${toneOf(code)} past=${past} axis=${axis} /></td>
    <${Outlook} of=${step} />
  </tr>`;
}

// `forecast` has rows of the step forecast, and `begun` the same case's rows of the steps' progress.
export function StepTimeline({ forecast, begun = [], status, choices, namesRun }) {
  const progress = new Map(begun.filter((step) => step.started_at).map((step) => [step.activity, step]));
  const coming = forecast.map((step) => ({ ...progress.get(step.activity), ...step }));
  coming.forEach((step) => progress.delete(step.activity));
  // In a long run the steps that matter most are kept, and those that have ended give way first.
  const weight = (step) => (step.deadline_at ? 4 + (step.miss_probability ?? 0) : 0) + 2 * (step.state !== "waiting") + step.is_critical;
  const ranked = [...coming.toSorted((a, b) => weight(b) - weight(a)), ...[...progress.values()].toReversed()];
  const startOf = (step) => ms(step.started_at ?? step.expected_start_at ?? step.deadline_at) ?? Infinity;
  const steps = ranked.slice(0, rowsWanted(choices, "timed", SHOWN_STEPS)).sort((a, b) => startOf(a) - startOf(b) || ms(a.eta_at) - ms(b.eta_at));
  const times = steps.flatMap((step) => [step.started_at, step.expected_start_at, step.eta_high_at, step.deadline_at]).filter(Boolean).map(ms);
  const [first, last] = [Math.min(scoredMs, ...times), Math.max(scoredMs, ...times)];
  const margin = Math.max(LEAST_MARGIN_MS, (last - first) / 25);
  const axis = axisOver(first - margin, last + margin);
  return html`
    <${Frame} heading="Step" axis=${axis} status=${status}>
      ${steps.map((step) => html`<${Row} key=${JSON.stringify([step.process, step.scheduled_at, step.case_id, step.activity])} ...${{ step, axis, status, namesRun }} />`)}
    <//>
    <${More} of=${Object.assign(steps, { hasMore: ranked.length > steps.length })} name="timed" />
  `;
}
