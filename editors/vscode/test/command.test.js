const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { chooseCommand } = require('../src/command');
const { tool, pinned, accepts, fails, working, workspace } = require('./workspace');

const goTool = ['go', 'tool', 'lccgen'];

for (const [name, goMod, words] of [
  ['a tool line', pinned, goTool],
  ['a tool block', `module m\r\n\r\ntool (\r\n\texample.com/x // (old)\r\n\t"${tool}"\r\n)\r\n`, goTool],
  ['a tool in a comment', `module m\n// tool ${tool}\n`, ['lccgen']],
  ['a tool of a similar name', `module m\ntool ${tool}2\n`, ['lccgen']],
  ['only a requirement', `module m\ntoolchain go1.26.0\nrequire (\n\t${tool} v1.0.0\n)\n`, ['lccgen']],
]) {
  test(`go.mod with ${name} gives ${words.join(' ')}`, async (t) => {
    const root = workspace(t, { ...working, 'go.mod': goMod });
    assert.deepEqual(await chooseCommand([], [root]), { command: { words, cwd: root }, warning: undefined });
  });
}

test('runs the tool in the first module that has it, which may be above the folder', async (t) => {
  const root = workspace(t, { ...working, 'go.mod': pinned, 'inner/go.mod': 'module inner\n', 'specs/a.lcc': '' });
  const [inner, specs] = [path.join(root, 'inner'), path.join(root, 'specs')];
  assert.deepEqual((await chooseCommand([], [inner, specs])).command, { words: goTool, cwd: root });
  assert.deepEqual((await chooseCommand([], [inner])).command, { words: ['lccgen'], cwd: inner });
});

test('uses PATH in a window with no folder', async (t) => {
  workspace(t, working);
  assert.deepEqual((await chooseCommand([], [])).command.words, ['lccgen']);
});

test('the setting wins over go.mod, and may be relative to the folder', async (t) => {
  const root = workspace(t, { ...working, 'go.mod': pinned, 'my tools/run': accepts('lccgen help lsp') });
  const words = ['./my tools/run', 'lccgen'];
  assert.deepEqual((await chooseCommand(words, [root])).command, { words, cwd: root });
});

test('a setting that fails is an error, although others would work', async (t) => {
  const root = workspace(t, { ...working, 'go.mod': pinned });
  await assert.rejects(chooseCommand(['lcgen'], [root]), /lcgen was not found\. Correct or clear the setting lcc\.command/);
});

test('warns when it passes over a pinned version that cannot serve', async (t) => {
  const root = workspace(t, { ...working, 'go.mod': pinned, 'bin/go': fails('there is no command lsp') });
  const { command, warning } = await chooseCommand([], [root]);
  assert.deepEqual(command.words, ['lccgen']);
  assert.match(warning, /from PATH.*"go tool lccgen" failed: there is no command lsp/);
});

test('says why each command failed, and what to do', async (t) => {
  const root = workspace(t, { 'go.mod': pinned, 'bin/go': fails('missing go.sum entry') });
  await assert.rejects(chooseCommand([], [root]), /missing go\.sum entry.*lccgen was not found.*go get -tool/);
});
