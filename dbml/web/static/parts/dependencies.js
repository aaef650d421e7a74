// Dependencies between processes or steps, with where each came from.
import { NOTHING, counted, percent } from "../format.js";
import { html } from "../html.js";
import { More, ProcessLink, Table, rowsWanted } from "./basics.js";

const LISTED_EDGES = 15;

export const isLearned = (edge) => edge.origin === "learned";
export const evidenceOf = (edge) =>
  isLearned(edge) ? `held in ${counted(edge.support, "run")}, and was the last to end in ${percent(edge.last_share)} of them` : NOTHING;

export function Dependencies({ edges, ofSteps, choices }) {
  const name = ofSteps ? "step_edges" : "edges";
  const rows = edges.slice(0, rowsWanted(choices, name, LISTED_EDGES));
  const named = (text) => (ofSteps ? html`<span class="name">${text}</span>` : html`<${ProcessLink} process=${text} />`);
  const columns = [
    [ofSteps ? "Step" : "Process", (edge) => named(edge.activity ?? edge.process)],
    ["Waits for", (edge) => named(edge.depends_on)],
    ["Origin", (edge) => edge.origin],
    ["Evidence", evidenceOf, "prose"],
  ];
  return html`<${Table} rows=${rows} columns=${columns} rowKey=${(edge) => [edge.process, edge.activity, edge.depends_on]} />
    <${More} of=${Object.assign(rows, { hasMore: edges.length > rows.length })} name=${name} />`;
}
