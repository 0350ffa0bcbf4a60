package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
)

type verdict string

const (
	passed  verdict = "ok"
	warned  verdict = "warn"
	failed  verdict = "FAIL"
	skipped verdict = "unknown"
)

// finding is the result of one check.
type finding struct {
	Check   string  `json:"check"`
	Result  verdict `json:"result"`
	Message string  `json:"message"`
	Fix     string  `json:"fix,omitempty"`
}

func judged(result verdict, format string, args ...any) finding {
	return finding{Result: result, Message: fmt.Sprintf(format, args...)}
}

func (f finding) fixf(format string, args ...any) finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

// unreadable skips a check whose input could not be read.
func unreadable(what string, err error) finding {
	if apierrors.IsForbidden(err) {
		return judged(skipped, "you may not read %s", what).fixf("run doctor with more rights, such as --as backplane-cluster-admin")
	}
	return judged(skipped, "cannot read %s: %v", what, err).fixf("run doctor again")
}

// doctor holds the findings, and what earlier checks have read for later ones.
type doctor struct {
	*session
	findings []finding

	registration
	objects inventory
	// serving is true if the server has answered, and not the old CRDs in its place.
	serving bool
}

func newDoctor(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the server, its certificate, its cloud access and drift, and say how to fix each",
		Long: `Check the server, its certificate, its cloud access and drift, and say how to fix each.

It changes nothing, and works while the server is down. It exits 1 if a check fails. A check that you lack the rights for is "unknown".`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: s.runs(func(ctx context.Context, _ []string) error { return (&doctor{session: s}).run(ctx) }),
	}
}

func (d *doctor) run(ctx context.Context) error {
	ctx = quietly(ctx)
	if d.record("cluster", d.checkCluster(ctx)); !d.anyFailed() {
		d.record("apiservice", d.checkAPIService(ctx))
		d.record("pods", d.checkPods(ctx))
		d.record("server", d.checkServer(ctx))
		d.record("certificate", d.checkCertificate(ctx))
		d.record("credentials", d.checkCredentials(ctx))
		d.record("cloud reads", d.checkCloudReads(ctx))
		d.record("policies", d.checkPolicies(ctx)...)
		d.record("cloud writes", cloudWrites)
		d.record("admin names", d.checkAdminNames(ctx)...)
		d.record("allow-lists", d.checkAllowLists()...)
		d.record("unconfirmed", d.checkUnconfirmed()...)
		d.record("drift", d.checkDrift()...)
	}
	var err error
	if d.format != "" {
		err = d.printDocument(map[string][]finding{"checks": d.findings})
	}
	if d.anyFailed() {
		return errors.Join(err, errors.New("a check has failed"))
	}
	return err
}

// record prints at once, since the next check may be slow.
func (d *doctor) record(check string, findings ...finding) {
	for _, f := range findings {
		f.Check = check
		d.findings = append(d.findings, f)
		if d.format != "" {
			continue
		}
		d.sayf("%-8s %-13s %s", f.Result, f.Check, f.Message)
		if f.Fix != "" {
			d.sayf("%22s fix: %s", "", f.Fix)
		}
	}
}

func (d *doctor) anyFailed() bool {
	return slices.ContainsFunc(d.findings, func(f finding) bool { return f.Result == failed })
}

func (d *doctor) checkCluster(ctx context.Context) finding {
	info, err := fetch[version.Info](ctx, d.session, "/version")
	switch {
	case apierrors.IsUnauthorized(err):
		return judged(failed, "the cluster does not accept your credentials").fixf("log in again")
	case apierrors.IsForbidden(err):
		return judged(passed, "it answers")
	case err != nil:
		return judged(failed, "%v", err).
			fixf("if the API is private, connect from the cluster's network, or from an allowed address add %s", throughAdmin("rh-api.<domain>"))
	}
	return judged(passed, "Kubernetes %s answers", info.GitVersion)
}

func (d *doctor) checkServer(ctx context.Context) finding {
	var err error
	switch d.objects, err = d.list(ctx); {
	case apierrors.IsForbidden(err):
		return unreadable("the server's objects", err).fixf("ask for the role cloud-ingress-viewer")
	case err != nil:
		return judged(failed, "%v", err).fixf(`fix the failures above and below. Endpoints stay as they are meanwhile; ` +
			`to close the cluster by hand, see "The server is down" in the runbook`)
	}
	switch old, err := d.onOldCRDs(ctx); {
	case err != nil:
		return unreadable("the API's discovery, which tells the server from cloud-ingress-operator", err)
	case old:
		return judged(failed, oldOperatorServes).fixf("run: %s migrate", serverName)
	}
	d.serving = true
	return judged(passed, "it answers")
}
