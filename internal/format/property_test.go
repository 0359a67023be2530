package format_test

import (
	"fmt"
	"go/scanner"
	"go/token"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/protogen"
	"github.com/lccgen/lccgen/parser"
)

// corpus returns the specs that can be formatted, of the library, testdata, the layout cases and protogen.
func corpus(t *testing.T) []*diag.File {
	t.Helper()
	var specs []*diag.File
	for _, pattern := range []string{"../../templates/*/*.lcc", "../../testdata/*/*.lcc", "../../testdata/*/*.txtar", "testdata/*.txtar"} {
		paths, err := filepath.Glob(pattern)
		if err != nil || len(paths) == 0 {
			t.Fatalf("%s: no files: %v", pattern, err)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, f := range append(txtar.Parse(data).Files, txtar.File{Name: path, Data: data}) {
				if filepath.Ext(f.Name) == ".lcc" {
					specs = append(specs, &diag.File{Name: filepath.Base(f.Name), Text: string(f.Data)})
				}
			}
		}
	}
	for seed := range uint64(15) {
		specs = append(specs, &diag.File{Name: fmt.Sprint("seed", seed), Text: protogen.Spec(seed)})
	}
	return slices.DeleteFunc(testutil.Sample(specs, 12), func(f *diag.File) bool {
		_, faults := formatted(f.Text)
		return faults != ""
	})
}

// scatter puts comments and line breaks between random tokens.
func scatter(spec *diag.File, seed uint64) string {
	random := rand.New(rand.NewPCG(seed, uint64(len(spec.Text))))
	forms := []string{" // c# \n", " % c#\r\n", " /* c# */ ", "\n// c#\n", "\n\n/* c#\n  more */ ", " /* c#\n*/", "\n", "\n\n"}
	rarity := []int{2, 6, 30}[seed%3]
	var out strings.Builder
	done := 0
	for _, token := range parser.Tokens(spec) {
		out.WriteString(spec.Text[done:token.End.Offset])
		done = token.End.Offset
		for random.IntN(rarity) == 0 {
			out.WriteString(strings.Replace(forms[random.IntN(len(forms))], "#", fmt.Sprint(out.Len()), 1))
		}
	}
	return out.String() + spec.Text[done:]
}

// prose lists the comments of a spec, what they document, and its facts and annotations.
func prose(text string) []string {
	file := parser.Parse(&diag.File{Text: text}, new(diag.List))
	list := []string{fmt.Sprintf("file %q", file.Doc)}
	for _, c := range file.Comments {
		list = append(list, strings.TrimSpace(c.Text))
	}
	for _, item := range file.Items {
		switch item := item.(type) {
		case *parser.Clause:
			list = append(list, fmt.Sprintf("%s %q", item.Head, item.Doc))
		case *parser.Fact:
			list = append(list, item.Term.String())
		case *parser.Annotation:
			list = append(list, item.Text)
		}
	}
	return list
}

// specLines matches where generated code quotes the lines of the spec, which a new layout moves.
var specLines = regexp.MustCompile(`(?m)^\t+(Line|Text): +".*",$`)

// model returns the fingerprint and the tokens of the generated Go, or nothing for a spec with a fault.
func model(t *testing.T, text string, sets ...string) []string {
	t.Helper()
	var faults diag.List
	spec := source.LoadText("spec.lcc", text, sets, &faults)
	pkg, err := compile.Spec(spec, ".", "spec", &faults)
	if err != nil {
		t.Fatal(err)
	}
	if pkg == nil {
		return nil
	}
	files, err := pkg.Files()
	if err != nil {
		t.Fatal(err)
	}
	tokens := []string{pkg.Protocol.Fingerprint}
	for _, f := range files {
		var s scanner.Scanner
		code := specLines.ReplaceAll(f.Content, nil)
		s.Init(token.NewFileSet().AddFile(f.Name, -1, len(code)), code, nil, 0)
		for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
			tokens = append(tokens, kind.String()+literal)
		}
	}
	return tokens
}

func TestIdempotentAndKeepsComments(t *testing.T) {
	t.Parallel()
	for _, spec := range corpus(t) {
		for _, text := range []string{spec.Text, scatter(spec, 0), scatter(spec, 1), scatter(spec, 2)} {
			once := mustFormat(t, text)
			if twice := mustFormat(t, once); twice != once {
				t.Fatalf("%s: a second pass changes\n%s\nto\n%s", spec.Name, once, twice)
			}
			if got, want := prose(once), prose(text); !slices.Equal(got, want) {
				t.Fatalf("%s: got %q, want %q, in\n%s\nfrom\n%s", spec.Name, got, want, once, text)
			}
		}
	}
}

func TestKeepsTheModel(t *testing.T) {
	t.Parallel()
	compared := 0
	for i, spec := range corpus(t) {
		if namesPackage(spec.Text) {
			continue
		}
		want := model(t, spec.Text)
		text := mustFormat(t, scatter(spec, uint64(i)))
		if !slices.Equal(model(t, text), want) {
			t.Errorf("%s: the model differs for\n%s", spec.Name, text)
		}
		if want != nil {
			compared++
		}
	}
	if compared < testutil.Size(8, 50) {
		t.Errorf("only %d specs compiled", compared)
	}
}

// namesPackage reports whether compiling the spec would run the go command, which is slow.
func namesPackage(text string) bool {
	return slices.ContainsFunc(parser.Parse(&diag.File{Text: text}, new(diag.List)).Comments, func(c *parser.Comment) bool {
		_, directive := c.Directive()
		return directive && strings.Contains(c.Text, ".")
	})
}

func TestBracketsKeepTheReading(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		text := "a(x, X) :: first"
		for i := range 5 {
			text += fmt.Sprintf(" %s g%d", []string{"then", "or", "par"}[random.IntN(3)], i)
		}
		for _, set := range []string{"tighter or", "tighter then"} {
			want := model(t, text, set)
			if got := mustFormat(t, text, set); want == nil || !slices.Equal(model(t, got), want) {
				t.Errorf("with %s, %s became\n%s", set, text, got)
			}
		}
	}
}
