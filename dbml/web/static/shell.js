// What surrounds every screen: the tabs, the age of the data, and any reason not to trust it.
import { clock, day, duration, ms, nowMs, time } from "./format.js";
import { html } from "./html.js";
import { href } from "./route.js";
import * as oneCase from "./screens/case.js";
import * as flags from "./screens/flags.js";
import * as graph from "./screens/graph.js";
import * as models from "./screens/models.js";
import * as process from "./screens/process.js";
import * as processes from "./screens/processes.js";
import * as risk from "./screens/risk.js";
import * as today from "./screens/today.js";

const TABS = { today, graph, processes, flags, risk, models };
// A screen has a `tab`, a `load(choices)` and a `View`; one about a single thing also names its `subject(choices)`.
export const SCREENS = { ...TABS, process, case: oneCase };

const Brand = () => html`<a class="brand" href=${href("today")}><img src="static/icon.svg" alt="" />dbml</a>`;

function Age({ status, loadedMs }) {
  const { scored_at, timezone, is_simulated } = status;
  if (!scored_at) return html`<p class="age">No tick yet · ${timezone}</p>`;
  // The server's clock, carried on by the browser's while the server is silent.
  const seconds = Math.max(0, nowMs + Date.now() - loadedMs - ms(scored_at)) / 1000;
  return html`<p class="age">
    <span>${day(scored_at)} <strong>${clock(scored_at)}</strong> ${timezone}</span>
    ${is_simulated ? html`<span class="tag">Simulated</span>` : html`<span>scored ${duration(seconds)} ago</span>`}
  </p>`;
}

const Notice = ({ tone, title, children }) => html`<p class="notice ${tone}"><strong>${title}</strong> ${children}</p>`;

function Notices({ status, refusal, isShowingData }) {
  const titles = { 0: "The server does not answer.", 503: "The database does not answer." };
  return html`<div role="status">
    ${refusal &&
    html`<${Notice} tone="bad" title=${titles[refusal.status] ?? "This screen cannot be loaded."}>
      ${isShowingData && `What you see was read at ${clock(status.now_at)}. `}${refusal.message}
    <//>`}
    ${status?.last_row_at && !status.scored_at &&
    html`<${Notice} tone="warn" title="dbml is not watching this log yet.">
      No tick has run, so no trouble can show. Start <code>dbml run</code>.
    <//>`}
    ${status?.scored_at && status.is_stale &&
    html`<${Notice} tone="warn" title="This board is stale.">
      The last tick was at ${time(status.scored_at)}. Check on <code>dbml run</code>.
    <//>`}
    ${status?.is_forecast_stale && !status.is_stale &&
    html`<${Notice} tone="warn" title="Deadlines and waiting runs are stale.">
      Only <code>dbml run</code> and <code>dbml score</code> renew them.
    <//>`}
    ${status?.troubled_jobs
      .filter((job) => job.is_failing || job.job !== "score")
      .map(
        (job) => html`<${Notice} tone="warn" title="dbml has a problem with ${job.job}.">
          ${job.problem} ${job.last_success_at && `It last succeeded at ${time(job.last_success_at)}.`}
        <//>`,
      )}
  </div>`;
}

export function Shell({ tab, children, ...state }) {
  return html`
    <button class="skip" onClick=${() => document.querySelector("main").focus()}>Skip to content</button>
    <header class="top">
      <${Brand} />
      <nav aria-label="Screens">
        ${Object.entries(TABS).map(
          ([name, screen]) => html`<a href=${href(name)} aria-current=${screen.tab === tab ? "page" : null}>${screen.tab}</a>`,
        )}
      </nav>
      ${state.status && html`<${Age} ...${state} />`}
    </header>
    <main tabindex="-1">
      <${Notices} ...${state} isShowingData=${Boolean(children)} />
      ${children || (!state.refusal && html`<p class="empty loading">Loading…</p>`)}
    </main>
    <footer>This page refreshes itself. Its data comes from the <a href="openapi.json">API</a>.</footer>
  `;
}

export function SignIn({ isWrong, onToken }) {
  const submit = (event) => {
    event.preventDefault();
    onToken(event.target.elements.token.value.trim());
  };
  return html`<main>
    <form class="panel sign-in" method="post" onSubmit=${submit}>
      <${Brand} />
      <label for="token">Token</label>
      <input id="token" type="password" autocomplete="current-password" pattern=" *[!-~]+ *" required autofocus />
      ${isWrong && html`<p class="notice bad" role="alert">That is not this server's token.</p>`}
      <p class="quiet">Whoever runs this server has it in <code>DBML_WEB_TOKEN</code>. It is kept until you close this tab.</p>
      <button class="primary">Open the board</button>
    </form>
  </main>`;
}
