// The rules for //lcc: directives, as internal/source reads them.
const {
  re, space, notSpace, wordCharacter, words, word, variable,
  scopes, named, captures, token, include, comma, stray, bracketed,
} = require('./rules');

const endOfDirective = re`$|//|%|\*/`;

const equals = token('keyword.operator.assignment', '=');
const arity = { match: `(/)${space}*([0-9]+)`, captures: captures('punctuation.separator.arity', scopes.number) };
const hyphenated = `(?:${wordCharacter}|-)+`;
const path = token('string.unquoted.path', `(?:(?!${endOfDirective})${notSpace})+`);
const roles = [token(scopes.role, word), comma];
const messages = [token(scopes.message, word), arity, comma];

const goType = [
  token('entity.name.type.go', `${wordCharacter}(?:${wordCharacter}|[.~+-]|/(?!/))*`),
  bracketed('meta.type', re`[(\[{]`, re`[)\]}]`, endOfDirective, [include('go-type')]),
  include('quoted'),
  comma,
  token('keyword.operator.type', notSpace),
];

const parameters = bracketed('meta.parameters', re`\(`, re`\)`, endOfDirective, [
  { match: `(?<=[(,])${space}*(${word})`, captures: captures('variable.parameter') },
  include('go-type'),
]);

const optionName = 'entity.other.attribute-name';
const deploy = {
  begin: `(?<=${space})(deploy)(?=${space}*=)`,
  beginCaptures: captures(optionName),
  end: `(?=${endOfDirective})`,
  patterns: [include('quoted'), equals, ...roles],
};

const signature = (scope) => [token(scope, re`\G${word}`), parameters];

/** For each directive, the rules for what follows its name. */
const forms = {
  type: [token(scopes.variable, re`\G${variable}`), equals, include('go-type')],
  message: [...signature(scopes.message), token(optionName, `${words('act', 'is')}(?=${space}*=)`), equals, token(scopes.atom, hyphenated)],
  constraint: signature(scopes.goal),
  role: signature(scopes.role),
  use: [path],
  follows: [deploy, path],
  tighter: [token('keyword.control.connective', words('then', 'or'))],
  protocol: [token(scopes.atom, hyphenated)],
  late: messages,
  stale: messages,
  idle: roles,
  never: [
    token(scopes.logicalWord, words('and', 'or', 'not')),
    { match: re`(\.)${space}*(${word})?`, captures: captures('punctuation.accessor', 'constant.other.outcome') },
    token(scopes.role, word),
    token(scopes.bracket, '[()]'),
  ],
  outside: roles,
  shared: [include('go-type')],
  name: [token(scopes.atom, re`\G${word}`), arity, equals, token('entity.name.type.go', word)],
};

const directive = [
  ...Object.entries(forms).map(([name, patterns]) => ({
    begin: re`\G(${words(name)})${space}*`,
    beginCaptures: captures('keyword.control.directive'),
    end: `(?=${endOfDirective})`,
    patterns: [include('quoted'), ...patterns, stray],
  })),
  token('invalid.illegal.directive', re`\G${word}`),
];

// The parser also takes the likes of "% lcc:type" for a directive, but not the prose "// LCC: use with care".
const loosePrefix = `[/*%]*${space}*(?:(?i:lcc):|lcc:${space}+)(?=${words(...Object.keys(forms))})`;

const directiveComments = [
  {
    ...named('meta.directive'),
    begin: `((?://|%)${loosePrefix}|//lcc:)`,
    beginCaptures: captures('comment.line.directive'),
    end: '$',
    patterns: [include('directive'), include('line-comment'), token('invalid.illegal.directive', `${notSpace}+`)],
  },
  {
    ...named('meta.directive'),
    begin: re`(/\*${loosePrefix})`,
    beginCaptures: captures('comment.block.directive'),
    end: re`(\*/)`,
    endCaptures: captures('comment.block.directive'),
    patterns: [include('directive'), token('comment.block', re`(?:(?!\*/).)+`)],
  },
];

module.exports = {
  'directive-comment': { patterns: directiveComments },
  directive: { patterns: directive },
  'go-type': { patterns: goType },
};
