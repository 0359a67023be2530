// Package source reads the files of one protocol and the directives that apply to it.
package source

import (
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/parser"
)

// A Spec is everything that was written for one protocol.
type Spec struct {
	// Name is the base name of the first file, without its extension.
	Name string
	// Files holds the named files in order, then those that they use. None comes twice.
	Files      []*parser.File
	Directives Directives

	// These are for reading the specs that its directives name.
	finder finder
	places map[*diag.File]place
	sets   []string
}

// Directives are the //lcc: comments of all files and the -set flags, merged:
// a flag has replaced a file's directive on the same subject, and a file's has
// replaced that of a file that it uses. Each list is in order of first appearance.
type Directives struct {
	Types       []TypeDirective
	Messages    []Signature
	Constraints []Signature
	Roles       []Signature
	Late        []MessageRef
	Stale       []MessageRef
	Idle        []RoleRef
	Nevers      []*model.Never
	Outside     []Word
	Shared      []Word
	Names       []Rename
	Follows     []*Follows
	Token       string // the protocol's name among FIPA agents
	// Tighter is "or" or "then" for each file to which a tighter directive applies.
	Tighter map[*parser.File]string
}

// A Word is a piece of a directive and its place. The zero Word was left out.
type Word struct {
	Pos  diag.Pos
	Text string
}

// A TypeDirective gives every variable of one name a Go type.
type TypeDirective struct {
	Variable Word
	Type     Word
}

// A Signature is the subject of a message, constraint or role directive.
type Signature struct {
	Name    Word
	In, Out []Param
	Act, Is Word // messages only
}

// A Param is a name and, unless it is left to inference, a Go type.
type Param struct {
	Name Word
	Type Word
}

// A MessageRef names a message as name/arity. Arity is -1 when it was left out.
type MessageRef struct {
	Name  Word
	Arity int
}

// A RoleRef names an entry role.
type RoleRef struct {
	Name Word
	// Inherited is set if it comes from a file that another uses, where the role may have become a helper.
	Inherited bool
}

// A Rename gives a generated identifier, or a name in the spec, another Go name.
type Rename struct {
	Old, New Word
}
