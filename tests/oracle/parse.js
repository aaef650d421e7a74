// Reads a JSON list of Oracle statements, and writes for each its first syntax error, or null.
const { readFileSync } = require("node:fs");
const { ANTLRInputStream, CommonTokenStream, Token } = require("antlr4ts");
const { PredictionMode } = require("antlr4ts/atn/PredictionMode");
const { CaseChangingStream } = require("antlr4ts-sql/dist/src/models/CaseChangingStream");
const { PlSqlLexer } = require("antlr4ts-sql/dist/src/grammar-output/plsql/PlSqlLexer");
const { PlSqlParser } = require("antlr4ts-sql/dist/src/grammar-output/plsql/PlSqlParser");

// Oracle reserves none of these, but the grammar cannot use them as names.
const NAMES = new Set([PlSqlLexer.TIMEZONE]);

class Lexer extends PlSqlLexer {
  emit(token) {
    if (NAMES.has(this.type)) this.type = PlSqlLexer.REGULAR_ID;
    return super.emit(token);
  }
}

class Rejection extends Error {}

const IS_PLSQL = /^\s*(begin|declare|create\s+(or\s+replace\s+)?(procedure|function|package|trigger))\b/i;

function firstError(text, mode) {
  // The grammar wants a semicolon after DDL, but the driver takes none except in PL/SQL.
  if (!IS_PLSQL.test(text) && text.trimEnd().endsWith(";")) return "plain SQL must not end in a semicolon";
  // The grammar lacks APPLY and LATERAL, which came with 12c. They have the shape of a plain join.
  const joined = text.replace(/\b(cross|outer) apply\b/gi, "cross join").replace(/\blateral\s*\(/gi, "(");
  const statement = IS_PLSQL.test(text) ? joined : `${joined}\n;`;
  const reject = (line, message) => {
    throw new Rejection(`${message.slice(0, 100)}, in line ${line}: ${statement.split("\n")[line - 1].trim()}`);
  };
  const lexer = new Lexer(new CaseChangingStream(new ANTLRInputStream(statement), true));
  const tokens = new CommonTokenStream(lexer);
  const parser = new PlSqlParser(tokens);
  for (const recognizer of [lexer, parser]) {
    recognizer.removeErrorListeners();
    recognizer.addErrorListener({ syntaxError: (_recognizer, _symbol, line, _column, why) => reject(line, why) });
  }
  parser.buildParseTree = false;
  parser.interpreter.setPredictionMode(mode);
  try {
    parser.unit_statement();
    // The rule stops quietly at the first thing it cannot use.
    if (tokens.LT(1).type === PlSqlLexer.SEMICOLON && tokens.LT(2).type === Token.EOF) tokens.consume();
    const next = tokens.LT(1);
    if (next.type !== Token.EOF) reject(next.line, `unexpected '${statement.slice(next.startIndex, next.stopIndex + 1)}'`);
    return null;
  } catch (error) {
    if (error instanceof Rejection) return error.message;
    throw error;
  }
}

// The quick mode never accepts a wrong statement, but may reject a right one.
const check = (statement) => firstError(statement, PredictionMode.SLL) && firstError(statement, PredictionMode.LL);
process.stdout.write(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(check)));
