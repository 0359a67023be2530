// Writes the grammar in the form that editors read.
const fs = require('node:fs');
const path = require('node:path');

fs.writeFileSync(path.join(__dirname, 'lcc.tmLanguage.json'), JSON.stringify(require('./grammar'), null, 2) + '\n');
