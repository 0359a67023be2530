// Builds folders for tests, with shell scripts in place of go and lccgen.
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const tool = 'github.com/lccgen/lccgen/cmd/lccgen';
const pinned = `module m\n\ntool ${tool}\n`;

/** Returns a script that succeeds only when it is given these arguments. */
const accepts = (args) => `#!/bin/sh\n[ "$*" = "${args}" ]\n`;
const fails = (said) => `#!/bin/sh\necho "${said}" >&2\nexit 1\n`;
const working = { 'bin/go': accepts('tool lccgen help lsp'), 'bin/lccgen': accepts('help lsp') };

/** Writes files into a new folder and returns it. Its bin is the whole PATH until the test ends. */
function workspace(t, files) {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), 'lcc-'));
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), text, { mode: 0o755 });
  }
  const oldPath = process.env.PATH;
  process.env.PATH = path.join(root, 'bin');
  t.after(() => {
    process.env.PATH = oldPath;
    fs.rmSync(root, { recursive: true });
  });
  return root;
}

module.exports = { tool, pinned, accepts, fails, working, workspace };
