package gcpsim

import (
	"regexp"
	"slices"
	"strings"
)

// filter judges a resource by its top-level JSON fields.
type filter func(fields map[string]any) bool

var (
	filterToken      = regexp.MustCompile(`"[^"]*"|'[^']*'|!=|[()=]|[^\s()=!"']+|\S`)
	filterableFields = []string{
		"name", "description", "status", "targetLink", "targetId", "operationType", "clientOperationId",
		"IPAddress", "portRange", "target", "backendService", "loadBalancingScheme",
	}
)

// parseFilter reads Compute's two syntaxes, which cannot be mixed: comparisons with = and !=,
// joined by AND, OR or nothing; and regular expressions with eq and ne, joined by nothing.
func parseFilter(text string) (f filter, ok bool) {
	p := &filterParser{tokens: filterToken.FindAllString(text, -1)}
	f = p.conjunction()
	mixed := p.sawRegexp && p.sawOperator
	return f, !p.failed && !mixed && len(p.tokens) == 0
}

type filterParser struct {
	tokens                         []string
	failed, sawRegexp, sawOperator bool
}

func (p *filterParser) next() (token string) {
	if len(p.tokens) == 0 {
		p.failed = true
		return ""
	}
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

func (p *filterParser) accept(token string) bool {
	if len(p.tokens) == 0 || p.tokens[0] != token {
		return false
	}
	p.sawOperator = p.sawOperator || token == "AND" || token == "OR"
	p.next()
	return true
}

// conjunction binds less tightly than disjunction, as in all of Google's filters.
func (p *filterParser) conjunction() filter {
	left := p.disjunction()
	if p.failed || len(p.tokens) == 0 || p.tokens[0] == ")" {
		return left
	}
	p.accept("AND")
	right := p.conjunction()
	return func(fields map[string]any) bool { return left(fields) && right(fields) }
}

func (p *filterParser) disjunction() filter {
	left := p.term()
	if !p.accept("OR") {
		return left
	}
	right := p.disjunction()
	return func(fields map[string]any) bool { return left(fields) || right(fields) }
}

func (p *filterParser) term() filter {
	if p.accept("(") {
		inner := p.conjunction()
		p.failed = !p.accept(")") || p.failed
		return inner
	}
	field, operator, pattern := p.next(), p.next(), strings.Trim(p.next(), `"'`)
	switch operator {
	case "=", "!=":
		p.sawOperator, pattern = true, regexp.QuoteMeta(pattern)
	case "eq", "ne":
		p.sawRegexp = true
	default:
		p.failed = true
	}
	whole, err := regexp.Compile("^(?:" + pattern + ")$")
	p.failed = p.failed || err != nil || !slices.Contains(filterableFields, field)
	return func(fields map[string]any) bool {
		value, _ := fields[field].(string)
		return whole.MatchString(value) == (operator == "=" || operator == "eq")
	}
}
