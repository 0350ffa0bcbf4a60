package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

const controlFile = "control.url"

// serveControl lets other processes look into the simulated cloud and inject faults, through a Control.
func (s *Sandbox) serveControl(ctx context.Context) error {
	url, err := s.serve(ctx, s.controlHandler())
	if err != nil {
		return err
	}
	return os.WriteFile(s.stateFile(controlFile), []byte(url), 0o600)
}

func (s *Sandbox) controlHandler() http.Handler {
	if s.Cloud == nil || s.options.AWSEndpoint != "" {
		return answer(func(*http.Request) (any, error) {
			return nil, errors.New("this sandbox's server does not use a simulated cloud: start it with a platform and no AWS endpoint")
		})
	}
	calls := s.Cloud.Calls()
	mux := http.NewServeMux()
	mux.Handle("GET /reach/{address}", answer(func(r *http.Request) (string, error) {
		address, err := netip.ParseAddr(r.PathValue("address"))
		if err != nil {
			return "", err
		}
		return s.ReachTable(address), nil
	}))
	mux.Handle("GET /calls", answer(func(*http.Request) ([]sim.Call, error) { return calls.Log(), nil }))
	mux.HandleFunc("DELETE /calls", func(http.ResponseWriter, *http.Request) { calls.Reset() })
	mux.Handle("GET /faults", answer(func(*http.Request) ([]sim.Rule, error) { return calls.Rules(), nil }))
	mux.Handle("POST /faults", answer(func(r *http.Request) (rule sim.Rule, err error) {
		if err := json.NewDecoder(r.Body).Decode(&rule); err != nil {
			return rule, err
		}
		return rule, calls.AddRule(rule)
	}))
	mux.HandleFunc("DELETE /faults", func(http.ResponseWriter, *http.Request) { calls.ClearRules() })
	return http.NewCrossOriginProtection().Handler(mux)
}

func answer[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply, err := handle(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(reply) // It fails only if the client has left.
	}
}

// Control talks to the sandbox that another process runs in Dir.
type Control struct{ Dir string }

// ReachTable is Sandbox.ReachTable.
func (c Control) ReachTable(ctx context.Context, address netip.Addr) (table string, err error) {
	err = c.call(ctx, http.MethodGet, "/reach/"+address.String(), nil, &table)
	return table, err
}

// Calls returns the log of cloud calls.
func (c Control) Calls(ctx context.Context) (calls []sim.Call, err error) {
	err = c.call(ctx, http.MethodGet, "/calls", nil, &calls)
	return calls, err
}

// ResetCalls empties that log.
func (c Control) ResetCalls(ctx context.Context) error {
	return c.call(ctx, http.MethodDelete, "/calls", nil, nil)
}

// Faults returns the fault rules in force.
func (c Control) Faults(ctx context.Context) (rules []sim.Rule, err error) {
	err = c.call(ctx, http.MethodGet, "/faults", nil, &rules)
	return rules, err
}

// AddFault adds a fault rule.
func (c Control) AddFault(ctx context.Context, rule sim.Rule) error {
	body, err := json.Marshal(rule)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodPost, "/faults", body, nil)
}

// ClearFaults removes every fault rule.
func (c Control) ClearFaults(ctx context.Context) error {
	return c.call(ctx, http.MethodDelete, "/faults", nil, nil)
}

func (c Control) call(ctx context.Context, method, path string, body []byte, reply any) error {
	response, err := c.send(ctx, method, path, body)
	if err != nil {
		return fmt.Errorf("no sandbox answers in %s; start one with \"cloud-ingress-sandbox up --dir %[1]s\": %w", c.Dir, err)
	}
	data, err := io.ReadAll(response.Body)
	switch err := errors.Join(err, response.Body.Close()); {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		return errors.New(strings.TrimSpace(string(data)))
	case reply == nil:
		return nil
	}
	return json.Unmarshal(data, reply)
}

func (c Control) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	url, err := os.ReadFile(filepath.Join(stateDir(c.Dir), controlFile))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, string(url)+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return http.DefaultClient.Do(request)
}
