// Bundles the extension into one file, and gathers the licences of everything in that file.
const fs = require('node:fs');
const path = require('node:path');
const esbuild = require('esbuild');

const { metafile } = esbuild.buildSync({
  entryPoints: ['src/extension.js'],
  outfile: 'dist/extension.js',
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  external: ['vscode'],
  metafile: true,
});

const packageFolder = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const folders = new Set(Object.keys(metafile.inputs).flatMap((file) => file.match(packageFolder)?.[0] ?? []));
const licences = [...folders].sort().map((folder) => {
  const file = fs.readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `This extension includes ${path.basename(folder)}:\n\n${fs.readFileSync(path.join(folder, file), 'utf8')}`;
});
fs.writeFileSync('LICENSE.txt', [fs.readFileSync('../../LICENSE', 'utf8'), ...licences].join('\n---\n\n'));
