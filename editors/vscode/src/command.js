// Chooses the command that runs lccgen. A command is { words, cwd }.
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const toolPath = 'github.com/lccgen/lccgen/cmd/lccgen';

/** Returns the nearest folder at or above the given one that has a go.mod, if there is one. */
function moduleRoot(folder) {
  if (fs.existsSync(path.join(folder, 'go.mod'))) {
    return folder;
  }
  const parent = path.dirname(folder);
  return parent === folder ? undefined : moduleRoot(parent);
}

/** Reports whether a module has lccgen as a tool. Go is not asked, so that a missing Go can be reported. */
function hasTool(root) {
  const goMod = fs.readFileSync(path.join(root, 'go.mod'), 'utf8').replace(/\/\/.*/g, '');
  const directives = [...goMod.matchAll(/^\s*tool\b\s*(\([^)]*\)|\S+)/gm)];
  return directives.some(([, tools]) => tools.split(/[\s()"]+/).includes(toolPath));
}

/** Lists the commands to try, best first. The setting is a list of words, and is empty by default. */
function candidates(setting, folders) {
  if (setting.length > 0) {
    return [{ words: setting, cwd: folders[0] }];
  }
  const onPath = { words: ['lccgen'], cwd: folders[0] };
  const root = folders.map(moduleRoot).find((root) => root && hasTool(root));
  return root ? [{ words: ['go', 'tool', 'lccgen'], cwd: root }, onPath] : [onPath];
}

/**
 * Resolves to the reason why a command cannot serve, or to undefined if it can. The language client
 * would say only that the connection had closed, and not that Go had failed or that lccgen is too old.
 */
function problemWith({ words: [program, ...args], cwd }) {
  return new Promise((resolve) => {
    execFile(program, [...args, 'help', 'lsp'], { cwd }, (error, _stdout, stderr) => {
      if (!error) {
        resolve(undefined);
      } else if (error.code === 'ENOENT') {
        resolve(`${program} was not found`);
      } else {
        resolve((stderr.trim() || error.message.trim()).replace(/\s*\n\s*/g, '; ').replace(/\.$/, ''));
      }
    }).stdin?.end();
  });
}

/**
 * Resolves to { command, warning } with the first command that works. There is a warning if a better
 * one did not. If none works, it rejects with a message that says what to do.
 */
async function chooseCommand(setting, folders) {
  const problems = [];
  for (const command of candidates(setting, folders)) {
    const problem = await problemWith(command);
    if (!problem) {
      const warning = problems.length > 0 ? `Using lccgen from PATH, not the version in go.mod. ${problems.join(' ')}` : undefined;
      return { command, warning };
    }
    problems.push(`"${command.words.join(' ')}" failed: ${problem}.`);
  }
  const remedy =
    setting.length > 0
      ? 'Correct or clear the setting lcc.command.'
      : `Run "go get -tool ${toolPath}@latest" in your module and then "LCC: Restart Language Server", or set lcc.command.`;
  throw new Error(`The LCC language server did not start. ${problems.join(' ')} ${remedy}`);
}

module.exports = { chooseCommand };
