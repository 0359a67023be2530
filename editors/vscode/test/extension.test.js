const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const vm = require('node:vm');
const { pinned, working, workspace } = require('./workspace');

/** Activates the extension in a fake VS Code that has the folder and some specs open, and returns that editor. */
async function activate(root, { isTrusted = true, specs = [] } = {}) {
  const uri = (fsPath) => ({ scheme: 'file', fsPath });
  const editor = { setting: [], running: new Set(), errors: [], on: {} };
  const log = () => {};
  editor.workspace = {
    isTrusted,
    workspaceFolders: [{ uri: uri(root) }],
    textDocuments: specs.map((file) => ({ languageId: 'lcc', uri: uri(file) })),
    getWorkspaceFolder: ({ fsPath }) => fsPath.startsWith(root + path.sep),
    getConfiguration: () => ({ get: () => editor.setting }),
    onDidGrantWorkspaceTrust: (listener) => (editor.on.trust = listener),
    onDidChangeConfiguration: (listener) => (editor.on.setting = listener),
  };
  editor.commands = () => [...editor.running].map(({ server }) => [server.command, ...server.args].join(' '));

  class LanguageClient {
    constructor(_id, _name, server) {
      this.server = server;
    }
    async start() {
      editor.running.add(this);
    }
    async dispose() {
      editor.running.delete(this);
    }
  }
  const modules = {
    vscode: {
      workspace: editor.workspace,
      ProgressLocation: {},
      commands: { registerCommand: (name, run) => (editor.on[name] = run) },
      window: {
        createOutputChannel: () => ({ info: log, warn: log, error: log }),
        withProgress: (_options, task) => task(),
        showErrorMessage: (message) => editor.errors.push(message),
      },
    },
    'vscode-languageclient/node': { LanguageClient },
    './command': require('../src/command'),
  };
  const extension = {};
  const source = fs.readFileSync(require.resolve('../src/extension'), 'utf8');
  vm.compileFunction(source, ['require', 'module'])((name) => modules[name] ?? require(name), extension);
  await extension.exports.activate({ subscriptions: [] });
  return editor;
}

test('runs nothing until the workspace is trusted', async (t) => {
  const root = workspace(t, { 'go.mod': pinned, 'bin/go': '#!/bin/sh\n: >ran\n' });
  const editor = await activate(root, { isTrusted: false });
  await editor.on['lcc.restart']();
  assert.equal(fs.existsSync(path.join(root, 'ran')), false);
  assert.deepEqual(editor.commands(), []);

  editor.workspace.isTrusted = true;
  await editor.on.trust();
  assert.equal(fs.existsSync(path.join(root, 'ran')), true);
  assert.deepEqual(editor.commands(), ['go tool lccgen lsp']);
});

test('finds the module of an open spec, but not outside the workspace', async (t) => {
  const root = workspace(t, { ...working, 'open/app/go.mod': pinned, 'other/go.mod': pinned });
  const commandFor = async (spec) => (await activate(path.join(root, 'open'), { specs: [path.join(root, spec)] })).commands();
  assert.deepEqual(await commandFor('open/app/a.lcc'), ['go tool lccgen lsp']);
  assert.deepEqual(await commandFor('other/a.lcc'), ['lccgen lsp']);
});

test('shows why no server started, and tries again when the setting changes', async (t) => {
  const editor = await activate(workspace(t, { 'bin/mine': working['bin/lccgen'] }));
  assert.match(editor.errors.join(), /lccgen was not found/);

  for (const setting of [['mine'], 'mine']) {
    editor.setting = setting;
    await editor.on.setting({ affectsConfiguration: (name) => name === 'lcc.command' });
    assert.deepEqual(editor.commands(), ['mine lsp']);
  }
});

test('restarts that overlap leave one server', async (t) => {
  const editor = await activate(workspace(t, working));
  await Promise.all([editor.on['lcc.restart'](), editor.on['lcc.restart']()]);
  assert.deepEqual(editor.commands(), ['lccgen lsp']);
});
