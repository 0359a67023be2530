const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const grammar = require('../syntaxes/lcc.tmLanguage.json');
const { tokenise, faults } = require('./tokenise');

const checkout = path.join(__dirname, '../../..');
const read = (file) => fs.readFileSync(path.join(checkout, file), 'utf8');
const matches = (text, expression) => [...text.matchAll(expression)].map((match) => match[1]);

function filesBelow(folder) {
  return fs.readdirSync(path.join(checkout, folder), { withFileTypes: true }).flatMap((entry) => {
    const file = path.posix.join(folder, entry.name);
    if (entry.name.startsWith('.') || entry.name === 'node_modules') {
      return [];
    }
    return entry.isDirectory() ? filesBelow(file) : file;
  });
}

const files = filesBelow('.');

/** Each kind of valid spec in the project, as a list of [place, text]. */
const specs = {
  'library specs': files.filter((file) => /^templates\/.*\.lcc$/.test(file)).map((file) => [file, read(file)]),
  'other .lcc files': files.filter((file) => /^(?!templates\/).*\.lcc$/.test(file)).map((file) => [file, read(file)]),
  'specs in goldens': inside(/^testdata\/(golden|rules)\/.*\.txtar$/, /^-- \S+\.lcc --\n([^]*?)(?=^-- \S+ --$|$(?!\n))/gm),
  'specs in the docs': inside(/^(README|docs\/.*)\.md$/, /^```lcc(?:-part)?\n([^]*?)^```/gm),
};

function inside(fileName, spec) {
  return files.filter((file) => fileName.test(file)).flatMap((file) => matches(read(file), spec).map((text, i) => [`${file}, spec ${i + 1}`, text]));
}

for (const [kind, found] of Object.entries(specs)) {
  test(`colours all ${found.length} ${kind}`, async () => {
    assert.ok(found.length > 0);
    for (const [place, text] of found) {
      assert.deepEqual(await faults(text), [], place);
    }
  });
}

test('a stray character and a bracket left open count as faults', async () => {
  assert.deepEqual(await faults('a(p, P) :: null <- $.'), ['line 1: $ is invalid.illegal']);
  assert.deepEqual(await faults('a(p, P) :: null <- g(X\na(q, Q) :: null.'), ['line 1: a rule is still open']);
});

test('a byte-order mark, CRLF and unusual spaces change nothing', async () => {
  const scopes = async (text) => (await tokenise(text)).flatMap((line) => line.tokens.map((token) => token.scope));
  const plain = read('templates/scaffold/spec.lcc');
  const pasted = '\ufeff' + plain.replaceAll(' ', '\u00a0\u200b').replaceAll('\n', '\r\n');
  assert.deepEqual(await scopes(pasted), await scopes(plain));
});

test('gives tricky cases their exact scopes', async () => {
  const cases = [];
  for (const line of read('editors/vscode/test/scopes.txt').split('\n')) {
    const [, text, scope] = line.match(/^> (.+) (\S+)$/) ?? [];
    if (scope) {
      cases.at(-1).want.push({ text, scope });
    } else if (!line.startsWith('#')) {
      cases.push({ line, want: [] });
    }
  }
  const lines = await tokenise(cases.map(({ line }) => line).join('\n'));
  const wrong = cases.flatMap(({ line, want }, i) => {
    let rest = lines[i].tokens;
    return want.flatMap(({ text, scope }) => {
      const at = rest.findIndex((token) => token.text === text);
      const got = rest[at]?.scope;
      rest = rest.slice(at + 1);
      return got === scope ? [] : `${line}: ${text} is ${got}, want ${scope}`;
    });
  });
  assert.deepEqual(wrong, []);
});

/** Returns the words that the grammar gives a scope, from the rules that begin with a list of them. */
function wordsWithScope(scope) {
  const found = new Set();
  JSON.stringify(grammar, (_key, rule) => {
    const expression = rule.begin ?? rule.match;
    if (expression && (rule.beginCaptures?.[1] ?? rule).name === `${scope}.lcc`) {
      expression.match(/\(\?:([\w|]+)\)/)[1].split('|').forEach((word) => found.add(word));
    }
    return rule;
  });
  return [...found].sort();
}

test('has the directives that the parser has', () => {
  const list = read('parser/comments.go').match(/func DirectiveNames[^}]*/)[0];
  assert.deepEqual(wordsWithScope('keyword.control.directive'), matches(list, /"(\w+)"/g).sort());
});

test('has the built-in goals that the manual has', () => {
  const section = read('docs/language.md').match(/^## Built-ins$[^]*?^## /m)[0];
  assert.deepEqual(wordsWithScope('support.function.builtin'), matches(section, /^\| `(\w+)\(/gm).sort());
});

test('has the kinds of role that the manual has', () => {
  const table = read('docs/language.md').match(/^\| Kind \|.*\n([^]*?)\n\n/m)[1];
  const accepted = table.replace(/^.*\| refused.*$/gm, '');
  assert.deepEqual(wordsWithScope('storage.modifier'), matches(accepted, /`(\w+)`/g).sort());
});

test('reads each operator that the scanner has as one token', async () => {
  const table = read('parser/token.go').match(/^var symbols = [^]*?^}/m)[0];
  const spellings = matches(table, /["`]([^"`\s]+)["`]: +\{/g).filter((text) => !/^[()[\]{},|.@]$/.test(text));
  assert.ok(spellings.includes('⇒') && spellings.includes('\\=='));
  for (const spelling of spellings) {
    const [{ tokens }] = await tokenise(`X ${spelling} Y`);
    assert.equal(tokens[1].text, spelling);
    assert.match(tokens[1].scope, /^keyword\./, spelling);
  }
});

test('lcc.tmLanguage.json is what `npm run grammar` writes', () => {
  assert.deepEqual(grammar, require('../syntaxes/grammar'));
});
