package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Fault is a way in which a call goes wrong.
type Fault string

// The faults that can be injected.
const (
	// NoFault lets the call through.
	NoFault Fault = ""
	// Refuse answers with an error that is not worth retrying.
	Refuse Fault = "refuse"
	// Deny answers that a permission is missing.
	Deny Fault = "deny"
	// Throttle answers that the caller is too fast.
	Throttle Fault = "throttle"
	// Unavailable answers with a 5xx.
	Unavailable Fault = "unavailable"
	// Hang has no effect, and no answer until the request's context ends.
	Hang Fault = "hang"
	// LoseReply takes effect, and then the connection dies.
	LoseReply Fault = "lose-reply"
	// Lag takes effect, but reads do not show it for Timings.ReadLag. It does nothing where the real service cannot lag.
	Lag Fault = "lag"
)

// Faults lists every fault.
func Faults() []Fault {
	return []Fault{Refuse, Deny, Throttle, Unavailable, Hang, LoseReply, Lag}
}

// TakesEffect reports whether a call with this fault is carried out.
func (f Fault) TakesEffect() bool { return f == NoFault || f == LoseReply || f == Lag }

// Rule injects a fault into the calls of one operation.
type Rule struct {
	// Operation is "CreateListener", "elasticloadbalancing:CreateListener", "route53:*" or "*".
	Operation string `json:"operation"`
	Fault     Fault  `json:"fault"`
	// Skip is how many matching calls pass first.
	Skip int `json:"skip,omitempty"`
	// Count is how many calls then get the fault. Zero means all, until the rules are cleared.
	Count int `json:"count,omitempty"`
}

// Validate says what is wrong with the rule, if anything.
func (r Rule) Validate() error {
	switch {
	case r.Operation == "":
		return errors.New(`the rule has no operation: give one such as "CreateListener", or "*" for all`)
	case !slices.Contains(Faults(), r.Fault):
		return fmt.Errorf("unknown fault %q: use one of %v", r.Fault, Faults())
	case r.Skip < 0 || r.Count < 0:
		return errors.New("skip and count must be zero or more")
	}
	return nil
}

func (r Rule) matches(call Call) bool {
	service, operation, qualified := strings.Cut(r.Operation, ":")
	if !qualified {
		service, operation = call.Service, r.Operation
	}
	return service == call.Service && (operation == "*" || operation == call.Operation)
}

// AddRule adds a rule. Where several apply to a call, the oldest wins.
func (c *Calls) AddRule(rule Rule) error {
	if err := rule.Validate(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rules = append(c.rules, rule)
	return nil
}

// Rules returns the rules in force, with what is left of Skip and Count.
func (c *Calls) Rules() []Rule {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.rules)
}

// ClearRules removes every rule.
func (c *Calls) ClearRules() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rules = nil
}

func (c *Calls) applyRules(call Call) Fault {
	for i := range c.rules {
		rule := &c.rules[i]
		if !rule.matches(call) {
			continue
		}
		if rule.Skip > 0 {
			rule.Skip--
			continue
		}
		fault := rule.Fault
		if rule.Count == 1 {
			c.rules = slices.Delete(c.rules, i, i+1)
		} else if rule.Count > 1 {
			rule.Count--
		}
		return fault
	}
	return NoFault
}
