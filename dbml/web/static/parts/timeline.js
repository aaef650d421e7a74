// Runs on one time axis: what has run, what is expected, the interval of the ETA, and the deadline.
import { HOUR_MS, NOTHING, chance, clock, ms, percent, roundTimes, scoredMs, time, timeRange } from "../format.js";
import { html } from "../html.js";
import { hrefOfRun } from "../route.js";
import { Badge, codeOf, keyOf, reasonOf, toneOf } from "./basics.js";

const PAST_SHARE = 0.3;
const MOST_TICKS = 8;

export const missOf = (run) => (run.deadline_at && ms(run.deadline_at) < scoredMs ? "missed" : chance(run.miss_probability));

export const axisOver = (fromMs, toMs) => ({ ticks: roundTimes(fromMs, toMs, MOST_TICKS), place: (at) => (100 * (ms(at) - fromMs)) / (toMs - fromMs) });

// `past` lists the spans that are behind it, each as [kind, from, to].
export function Track({ run, tone, past, axis: { ticks, place } }) {
  const within = (at) => Math.min(100, Math.max(0, place(at)));
  const point = (kind, at) => at && within(at) === place(at) && html`<span class=${kind} style=${{ left: `${place(at)}%` }} />`;
  const span = (kind, from, to) =>
    from && to && within(to) > within(from) &&
    html`<span class=${kind} style=${{ left: `${within(from)}%`, width: `${within(to) - within(from)}%` }} />`;
  const start = run.expected_start_at;
  return html`<div class="track ${tone}" aria-hidden="true">
    ${ticks.map(({ at }) => point("rule", at))} ${point("now", scoredMs)}
    ${span("band", run.eta_low_at, run.eta_high_at)}
    ${span("coming", start && Math.max(ms(start), scoredMs), run.eta_at)}
    ${past.map((part) => span(...part))}
    ${point("eta", run.eta_at)} ${point("deadline", run.deadline_at)}
    ${start && place(start) > 100 && html`<span class="beyond">starts ${time(start)} →</span>`}
  </div>`;
}

const pastOf = (run) =>
  run.case_id == null
    ? [["wait", run.scheduled_at, run.expected_start_at]]
    : [["spent", run.expected_start_at, run.trouble_at ?? scoredMs], ["wait", run.trouble_at, scoredMs]];

export const Outlook = ({ of }) => html`
  <td class="figure" data-label="ETA">
    <strong>${time(of.eta_at)}</strong><span class="quiet">${timeRange(of.eta_low_at, of.eta_high_at)}</span>
  </td>
  <td class="figure" data-label="Deadline">${time(of.deadline_at)}</td>
  <td class="figure" data-label="Miss">${of.deadline_at ? missOf(of) : NOTHING}</td>`;

const Row = ({ run, axis }) =>
  html`<tr>
    <td class="standing"><${Badge} code=${codeOf(run)} /></td>
    <th scope="row" class="run">
      <a class="name" href=${hrefOfRun(run)}>${run.process}</a>
      <span class="quiet" title=${reasonOf(run)}>
        ${run.percent_complete != null && `${percent(run.percent_complete / 100)} · `}${reasonOf(run)}
      </span>
    </th>
    <td class="lane"><${Track} run=${run} tone=${toneOf(run.standing)} past=${pastOf(run)} axis=${axis} /></td>
    <${Outlook} of=${run} />
  </tr>`;

export function Timeline({ runs, hours, status }) {
  const axis = axisOver(scoredMs - PAST_SHARE * hours * HOUR_MS, scoredMs + hours * HOUR_MS);
  return html`<${Frame} heading="Run" axis=${axis} status=${status}>${runs.map((run) => html`<${Row} key=${keyOf(run)} run=${run} axis=${axis} />`)}<//>`;
}

// The headings, the axis and the key, around the rows of runs or of steps.
export function Frame({ heading, axis, status, children }) {
  const labelled = axis.ticks.filter(({ at }) => Math.abs(axis.place(at) - axis.place(scoredMs)) > 11 && Math.abs(axis.place(at) - 50) < 47);
  return html`
    <table class="timeline">
      <thead>
        <tr>
          <th scope="col" class="standing">Status</th>
          <th scope="col" class="run">${heading}</th>
          <th scope="col" class="lane" aria-label="Timeline">
            <div class="axis">
              ${labelled.map(({ at, label }) => html`<span style=${{ left: `${axis.place(at)}%` }}>${label}</span>`)}
              <strong style=${{ left: `${axis.place(scoredMs)}%` }}>${status.is_stale ? clock(scoredMs) : "now"}</strong>
            </div>
          </th>
          <th scope="col" class="figure wide">ETA</th>
          <th scope="col" class="figure">Deadline</th>
          <th scope="col" class="figure">Miss</th>
        </tr>
      </thead>
      <tbody>${children}</tbody>
    </table>
    <p class="key idle" aria-hidden="true">
      ${Object.entries({ spent: "has run", wait: "waits", coming: "expected", eta: "ETA", band: `${percent(status.interval_level)} range`, deadline: "deadline" }).map(
        ([kind, text]) => html`<span><span class="track"><span class=${kind} /></span>${text}</span>`,
      )}
    </p>
  `;
}
