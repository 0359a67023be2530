// The TextMate grammar of LCC. After a change, `npm run grammar` writes lcc.tmLanguage.json.
//
// A name is a message or a goal among steps, and an atom among terms, so each has its own rules.
// Of the rules that match at one place, the first wins. A rule sees one line at a time, so a message
// whose arrow is on a later line is taken for a goal.
const {
  re, space, notSpace, wordCharacter, wholeWord, words, word, variable,
  scopes, named, captures, token, include, comma, stray, bracketed,
} = require('./rules');
const directives = require('./directives');

const builtins = ['append', 'length', 'member', 'select', 'now', 'getPeers', '_findPeers', 'getPeer', 'timeout', 'deadline', 'gone'];
const roleKinds = ['initial', 'necessary', 'optional', 'cyclic', 'auxiliary'];
const connectives = ['then', 'or', 'par'];
const keywords = [...connectives, 'and', 'not'];

const name = wholeWord(re`_?[\p{Ll}\p{Lm}\p{Lo}]${wordCharacter}*+`);
const number = re`(?>[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)`;
const quotedText = re`"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'`;
const url = re`${word}://[^\s,()\[\]{}|"'<>]+`;
const send = '=>|⇒';
const receive = '<=|⇐';

// Arguments that close on this line. The group calls itself by name, so an expression can hold it only once.
const closedArguments = re`${space}*(?<arguments>\((?:[^()"']++|${quotedText}|\g<arguments>)*+\))`;

// A bracket that is left open ends at one of these, so that the rest of the file keeps its colours.
const nextClause = `${words('a')}${closedArguments}${space}*::|::`;
const nextArrow = `${nextClause}|${send}|${receive}`;

/** Returns a rule for a name with arguments. `special` rules come before those for any term, and \G is the first argument. */
function applied(scope, expression, special = []) {
  return {
    begin: re`(${expression})(?=${space}*\()`,
    beginCaptures: captures(scope),
    end: re`(?!\G)`,
    patterns: [bracketed('meta.arguments', re`\G${space}*\(${space}*`, re`\)`, nextArrow, [...special, include('term')])],
  };
}

/** Returns the rules for a name with or without arguments. */
const functor = (scope, expression) => [applied(scope, expression), token(scope, expression)];

const role = functor(scopes.role, re`\G${name}`);
const agent = applied('keyword.operator.agent', words('a'), role);
const message = functor(scopes.message, `(?!${words(...keywords)})${name}(?=(?:${closedArguments})?${space}*(?:${send}|${receive}))`);

const roleKind = words(...roleKinds);
const roleDeclaration = applied(
  'storage.type.role',
  re`${words('r')}(?=${space}*\(${space}*(?:${name}|${quotedText})(?:${closedArguments})?${space}*,${space}*${roleKind})`,
  [...role, token('storage.modifier', roleKind)],
);

const goal = [
  applied('support.function.builtin', words(...builtins)),
  applied('keyword.other.wrapper', words('e', 'i'), [{ begin: re`\G(?=${name})`, end: re`(?!\G)`, patterns: [include('goal')] }]),
  ...functor(scopes.goal, name),
];

// "is" and "mod" are operators after an operand, and names elsewhere. At the start of a line, what follows must decide.
const afterOperand = re`(?<=${wordCharacter}|[)\]}"'])(?<!${keywords.map((keyword) => re`\b${keyword}`).join('|')})${space}*`;
const infixWord = (text) => `(?:${afterOperand}|^${space}*(?=${text}${space}+(?:${variable}|[0-9])))(${words(text)})`;

/** Returns a rule for an operator, which is the first group of `begin`. A name that follows it is an atom and not a goal. */
const operator = (scope, begin) => ({
  begin: `${begin}${space}*`,
  beginCaptures: captures(scope),
  end: re`(?!\G)|(?!${name})`,
  patterns: [include('term')],
});

const comparisons = re`\\==|\\=|!=|==|=<|>=|=(?!>)|<(?![=-])|>`;
const arithmetic = re`[-+*]|/(?![/*])`;

const operators = [
  // In X<-1 there is no arrow.
  {
    match: `(?:(${variable})|(${number}))${space}*(<)(?=-[0-9])`,
    captures: captures(scopes.variable, scopes.number, 'keyword.operator.comparison'),
  },
  operator('keyword.operator.comparison', `(${comparisons})`),
  operator('keyword.operator.arithmetic', `(${arithmetic})`),
  operator('keyword.operator.expression.is', infixWord('is')),
  operator('keyword.operator.expression.mod', infixWord('mod')),
  token(scopes.logicalWord, words('and', 'not')),
  token('keyword.operator.logical', re`&&|\|\||[∧∨¬]`),
];

const values = [
  include('quoted'),
  token('invalid.illegal.number', `${number}${wordCharacter}+`),
  token(scopes.number, number),
  token('variable.language.wildcard', words('_')),
  token(scopes.variable, variable),
  token('constant.language.boolean', words('true', 'false')),
];

const list = bracketed('meta.list', re`\[`, re`\]`, nextArrow, [token('punctuation.separator.tail', re`\|(?!\|)`), include('term')]);
const connective = token('keyword.control.connective', words(...connectives));

const term = [
  include('comment'),
  // A keyword that is a whole argument is a name, as in score(par).
  token(scopes.atom, re`${words(...keywords)}(?=${space}*[,)\]|])`),
  include('operator'),
  connective,
  include('value'),
  token('invalid.illegal.unquoted', url),
  include('agent'),
  ...functor(scopes.atom, name),
  include('list'),
  bracketed('meta.group', re`\(`, re`\)`, nextArrow, [include('term')]),
  comma,
  stray,
];

const step = [
  include('comment'),
  include('annotation'),
  token('keyword.operator.definition', '::=?'),
  token('keyword.control.send', send),
  token('keyword.control.receive', receive),
  token('keyword.control.constraint', '<--?|←'),
  include('operator'),
  connective,
  ...message,
  include('value'),
  token('constant.language.null', words('null')),
  include('agent'),
  roleDeclaration,
  ...functor(scopes.atom, `${name}(?=(?:${closedArguments})?${space}*(?:${comparisons}))`),
  include('goal'),
  include('list'),
  bracketed('meta.arguments', re`(?<=')\(`, re`\)`, nextArrow, [include('term')]),
  token(scopes.bracket, '[(){}]'),
  token('punctuation.terminator', re`\.`),
  stray,
];

// An annotation may hold any text in which brackets and quotes are balanced.
const annotationText = [
  include('comment'),
  token('string.unquoted.annotation', url),
  token('storage.type.annotation', `(?<!${wordCharacter})@${word}`),
  bracketed('meta.annotation', re`[(\[{]`, re`[)\]}]`, nextClause, [include('annotation-text')]),
  include('quoted'),
  comma,
  token('string.unquoted.annotation', `${wordCharacter}+|${notSpace}`),
];

const annotation = {
  begin: `(@${space}*${words('annotation')})`,
  beginCaptures: captures('storage.type.annotation'),
  end: re`(?<=\))|(?=[^(\s])`,
  patterns: [bracketed('meta.annotation', re`\(`, re`\)`, nextClause, [include('annotation-text')])],
};

function quoted(scope, quote, close, escapes) {
  return {
    ...named(scope),
    begin: `(${quote})`,
    beginCaptures: captures('punctuation.definition.string.begin'),
    end: `(${close})|$`,
    endCaptures: captures('punctuation.definition.string.end'),
    patterns: [token('constant.character.escape', escapes), token('invalid.illegal.escape', re`\\.`)],
  };
}

const escape = re`\\(?:[abfnrtv\\'"]|[0-3][0-7]{2}|x\h{2}|u\h{4}|U\h{8})`;

const lineComment = (scope, marker) => ({ ...token(scope, `(${marker}).*`), captures: captures('punctuation.definition.comment') });

const blockComment = {
  ...named('comment.block'),
  begin: re`(/\*)`,
  end: re`(\*/)`,
  captures: captures('punctuation.definition.comment'),
};

module.exports = {
  comment: 'Generated from grammar.js by `npm run grammar`. DO NOT EDIT.',
  name: 'LCC',
  scopeName: 'source.lcc',
  fileTypes: ['lcc'],
  patterns: step,
  repository: {
    agent,
    annotation,
    'annotation-text': { patterns: annotationText },
    comment: { patterns: [include('directive-comment'), include('line-comment'), blockComment] },
    goal: { patterns: goal },
    'line-comment': { patterns: [lineComment('comment.line.double-slash', '//'), lineComment('comment.line.percentage', '%')] },
    list,
    operator: { patterns: operators },
    quoted: {
      patterns: [quoted('string.quoted.double', '"', '"', escape), quoted('string.quoted.single', "'", "'(?!')", `${escape}|''`)],
    },
    term: { patterns: term },
    value: { patterns: values },
    ...directives,
  },
};
