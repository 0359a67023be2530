// Runs one `lccgen lsp` for the window.
const path = require('node:path');
const vscode = require('vscode');
const { LanguageClient } = require('vscode-languageclient/node');
const { chooseCommand } = require('./command');

let client;
let outputChannel;
// Restarts wait for one another, so that two servers never run at once.
let lastRestart = Promise.resolve();

/** Lists where to look for a go.mod: the workspace's folders, and then those of its open specs, for a module deeper down. */
function folders() {
  const { workspaceFolders = [], textDocuments } = vscode.workspace;
  const specs = textDocuments.filter(({ languageId, uri }) => languageId === 'lcc' && vscode.workspace.getWorkspaceFolder(uri));
  const onDisk = (items) => items.filter(({ uri }) => uri.scheme === 'file').map(({ uri }) => uri.fsPath);
  return [...onDisk(workspaceFolders), ...onDisk(specs).map((file) => path.dirname(file))];
}

async function start() {
  // A go.mod can replace lccgen with any code, and the server runs Go to look up types.
  if (!vscode.workspace.isTrusted) {
    return;
  }
  // VS Code passes on a setting of the wrong type, and a bare path is an easy mistake.
  const setting = [vscode.workspace.getConfiguration('lcc').get('command')].flat().filter(Boolean);
  const progress = { location: vscode.ProgressLocation.Window, title: 'Starting lccgen' };
  const { command, warning } = await vscode.window.withProgress(progress, () => chooseCommand(setting, folders()));
  if (warning) {
    vscode.window.showWarningMessage(warning);
  }
  const [program, ...args] = [...command.words, 'lsp'];
  outputChannel.info(`Starting ${program} ${args.join(' ')}`);
  client = new LanguageClient(
    'lcc',
    'LCC',
    { command: program, args, options: { cwd: command.cwd } },
    { documentSelector: [{ scheme: 'file', language: 'lcc' }], outputChannel },
  );
  await client.start();
}

async function stop() {
  const old = client;
  client = undefined;
  // A server that has hung or died is the usual reason to restart, so it must not prevent that.
  await old?.dispose().catch((error) => outputChannel.warn(error.message));
}

function restart() {
  lastRestart = lastRestart
    .then(stop)
    .then(start)
    .catch((error) => {
      outputChannel.error(error.message);
      vscode.window.showErrorMessage(error.message);
    });
  return lastRestart;
}

function activate(context) {
  outputChannel = vscode.window.createOutputChannel('LCC', { log: true });
  context.subscriptions.push(
    outputChannel,
    vscode.commands.registerCommand('lcc.restart', restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('lcc.command') && restart()),
  );
  return restart();
}

module.exports = { activate, deactivate: stop };
