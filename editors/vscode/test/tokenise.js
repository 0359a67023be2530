// Runs the committed grammar in VS Code's own tokeniser.
const fs = require('node:fs');
const oniguruma = require('vscode-oniguruma');
const textmate = require('vscode-textmate');

const registry = new textmate.Registry({
  onigLib: oniguruma.loadWASM(fs.readFileSync(require.resolve('vscode-oniguruma/release/onig.wasm'))).then(() => oniguruma),
  loadGrammar: async () => structuredClone(require('../syntaxes/lcc.tmLanguage.json')),
});

/**
 * Resolves to the lines of a spec. Each has its text, the depth of the rule stack at its end, and its tokens
 * other than white space. A token's scope is the innermost one that a theme would colour, or ''.
 */
async function tokenise(spec) {
  const grammar = await registry.loadGrammar('source.lcc');
  let stack = textmate.INITIAL;
  return spec.split(/\r\n?|\n/).map((text) => {
    const result = grammar.tokenizeLine(text, stack);
    stack = result.ruleStack;
    const tokens = result.tokens.map(({ startIndex, endIndex, scopes }) => ({
      text: text.slice(startIndex, endIndex).replace(/^[\s\u200b\u2060]+|[\s\u200b\u2060]+$/g, ''),
      scope: scopes.findLast((scope) => !/^(source|meta)\./.test(scope))?.replace(/\.lcc$/, '') ?? '',
    }));
    return { text, depth: stack.depth, tokens: tokens.filter((token) => token.text !== '') };
  });
}

/** Resolves to a description of each place where the grammar has lost its way in a valid spec. */
async function faults(spec) {
  const lines = await tokenise(spec);
  const found = [];
  let inComment = false;
  lines.forEach(({ tokens, depth }, i) => {
    for (const { text, scope } of tokens) {
      if (scope === '' || scope.startsWith('invalid')) {
        found.push(`line ${i + 1}: ${text} is ${scope || 'unscoped'}`);
      }
      if (scope === 'punctuation.definition.comment') {
        inComment = text === '/*';
      }
    }
    // Full stops are optional, so a clause also ends where the next begins.
    const code = tokens.filter(({ scope }) => !scope.includes('comment'));
    const endsClause = code.at(-1)?.text === '.' || /^\s*a\s*\(.*::/.test(lines[i + 1]?.text);
    if (depth > 1 && ((endsClause && !inComment) || i === lines.length - 1)) {
      found.push(`line ${i + 1}: a rule is still open`);
    }
  });
  return found;
}

module.exports = { tokenise, faults };
