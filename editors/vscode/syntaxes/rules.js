// The pieces from which the grammar is built. Expressions are in Oniguruma's syntax, and follow parser/scan.go.
const re = String.raw;

const spaceCharacters = re`\s\p{Z}\x{200B}\x{2060}\x{FEFF}`;
const space = `[${spaceCharacters}]`;
const notSpace = `[^${spaceCharacters}]`;

const wordCharacter = re`[\p{L}\p{Nd}\p{M}_]`;
const wholeWord = (expression) => `(?<!${wordCharacter})${expression}(?!${wordCharacter})`;
const words = (...choices) => wholeWord(`(?:${choices.join('|')})`);

const word = wholeWord(re`[\p{L}_]${wordCharacter}*+`);
const variable = wholeWord(re`(?:_?[\p{Lu}\p{Lt}]|_(?!\p{L}))${wordCharacter}*+`);

/** The scopes that both steps and directives use, so that a name has one colour in both. */
const scopes = {
  message: 'entity.name.tag.message',
  goal: 'entity.name.function.goal',
  role: 'entity.name.type.role',
  atom: 'constant.other.atom',
  variable: 'variable.other',
  number: 'constant.numeric',
  // Stock themes colour this as a keyword, and other operators as plain text.
  logicalWord: 'keyword.operator.expression.logical',
  bracket: 'punctuation.section.brackets',
};

const named = (scope) => ({ name: `${scope}.lcc` });
const captures = (...groups) => Object.fromEntries(groups.map((scope, i) => [i + 1, named(scope)]));
const token = (scope, match) => ({ ...named(scope), match });
const include = (rule) => ({ include: `#${rule}` });

const comma = token('punctuation.separator.comma', ',');
const stray = token('invalid.illegal', notSpace);

/** Returns a rule for what lies between two brackets. If the second is missing, the rule ends before `limit`. */
function bracketed(scope, open, close, limit, patterns) {
  return {
    ...named(scope),
    begin: `(${open})`,
    beginCaptures: captures(scopes.bracket),
    end: `(${close})|(?=${limit})`,
    endCaptures: captures(scopes.bracket),
    patterns,
  };
}

module.exports = {
  re, space, notSpace, wordCharacter, wholeWord, words, word, variable,
  scopes, named, captures, token, include, comma, stray, bracketed,
};
