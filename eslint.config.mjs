import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

const loadedOnDemand = { Plotly: "readonly", dagre: "readonly" };

export default defineConfig(
  globalIgnores([".venv/", ".tools/", "build/", "dbml/web/static/vendor/"]),
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { files: ["dbml/web/static/**"], languageOptions: { globals: { ...globals.browser, ...loadedOnDemand } } },
  { files: ["tests/**"], languageOptions: { sourceType: "commonjs", globals: globals.node } },
);
