package diag

import "strings"

// ByteOrderMark is the character that some editors put at the start of a file.
const ByteOrderMark = '\ufeff'

// Start returns the place of the file's first character, after any byte-order mark.
func (f *File) Start() Pos {
	text := strings.TrimPrefix(f.Text, string(ByteOrderMark))
	return Pos{File: f, Offset: len(f.Text) - len(text), Line: 1, Col: 1}
}

// Advance returns the place size bytes after p. A line ends with LF, CRLF or CR.
func (p Pos) Advance(size int) Pos {
	text := p.File.Text
	for i, r := range text[p.Offset : p.Offset+size] {
		at := p.Offset + i
		switch {
		case r == '\n' && at > 0 && text[at-1] == '\r':
		case r == '\n' || r == '\r':
			p.Line, p.Col = p.Line+1, 1
		default:
			p.Col++
		}
	}
	p.Offset += size
	return p
}

func (p Pos) fileName() string {
	if !p.IsValid() {
		return ""
	}
	return p.File.Name
}
