// Package mutants builds the code with its guards removable, to show that a test notices each loss.
//
// A guard is marked on the line above an if, a case, or an assignment or return of one boolean. The mutant NAME makes
// the condition under each "//guard:NAME" false, and the one under each "//guard:NAME=true" true.
package mutants

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

const markerPrefix = "//guard:"

var markerForm = regexp.MustCompile(`^` + markerPrefix + `([a-z0-9-]+)(=true)?$`)

// rewritten is a file in which each marked condition also asks whether its mutant is running.
type rewritten struct {
	pkg    string
	source []byte
	guards []string
}

type insertion struct {
	offset int
	text   string
}

// rewrite only inserts within lines, so line numbers stay. A condition is still evaluated, since it may start a timer.
func rewrite(path string, source []byte) (rewritten, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return rewritten{}, err
	}
	out, conditions := rewritten{pkg: file.Name.Name}, conditionsByLine(files, file)
	var insertions []insertion
	for _, group := range file.Comments {
		for _, comment := range group.List {
			// With a space it would be prose, and the guard would go untested in silence.
			if !strings.HasPrefix(strings.Replace(comment.Text, "// ", "//", 1), markerPrefix) {
				continue
			}
			at, marker := files.Position(comment.Pos()), markerForm.FindStringSubmatch(comment.Text)
			if marker == nil {
				return rewritten{}, fmt.Errorf("%s: write %sNAME or %[2]sNAME=true, with a name of a-z, 0-9 and -", at, markerPrefix)
			}
			name, marked := marker[1], conditions[files.Position(group.End()).Line+1]
			if len(marked) == 0 {
				return rewritten{}, fmt.Errorf("%s: guard %s is not above an if, a case with a condition, or an assignment or return of one value", at, name)
			}
			suffix := fmt.Sprintf(") && runningMutant != %q)", name)
			if marker[2] != "" {
				suffix = fmt.Sprintf(") || runningMutant == %q)", name)
			}
			for _, condition := range marked {
				insertions = append(insertions,
					insertion{files.Position(condition.Pos()).Offset, "(("}, insertion{files.Position(condition.End()).Offset, suffix})
			}
			out.guards = append(out.guards, name)
		}
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	copied := 0
	for _, in := range insertions {
		out.source = append(append(out.source, source[copied:in.offset]...), in.text...)
		copied = in.offset
	}
	out.source = append(out.source, source[copied:]...)
	return out, nil
}

// conditionsByLine has the conditions of the outermost statement that begins on each line.
func conditionsByLine(files *token.FileSet, file *ast.File) map[int][]ast.Expr {
	found := map[int][]ast.Expr{}
	add := func(statement ast.Node, conditions ...ast.Expr) {
		if line := files.Position(statement.Pos()).Line; found[line] == nil {
			found[line] = conditions
		}
	}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.IfStmt:
			add(node, node.Cond)
		case *ast.SwitchStmt:
			for _, clause := range node.Body.List {
				if node.Tag == nil {
					add(clause, clause.(*ast.CaseClause).List...)
				}
			}
		case *ast.AssignStmt:
			if len(node.Lhs) == 1 {
				add(node, node.Rhs...)
			}
		case *ast.ReturnStmt:
			if len(node.Results) == 1 {
				add(node, node.Results...)
			}
		}
	}
	return found
}
