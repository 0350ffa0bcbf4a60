// Command bench measures the server in a sandbox on each cloud, and prints Markdown tables.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cloud-ingress/apiserver/pkg/sandbox"
)

// A measure fills one cell for each of its rows.
type measure struct {
	rows []row
	take func(*bench, context.Context) []string
}

type row struct{ name, target string }

var measures = []measure{
	{[]row{
		{"Admin endpoint: from the Service's address to both records", "1 s and 3 round trips"},
	}, (*bench).adminEndpoint},
	{[]row{
		{"API private: cloud round trips in series until closed, and until the reply", "4, 6"},
		{"API public: round trips in series until the reply", "7"},
	}, (*bench).roundTrips},
	{[]row{
		{"Our own time in a write that closes the API, with an instant cloud", "15 times a custom resource update"},
		{"The same with the machine set inactive, so with no operator to wait for", "15 times"},
		{"The same for a write that changes no goal", "15 times"},
	}, (*bench).ownTime},
	{[]row{{"GET and LIST through the aggregator", "2.5 times a custom resource's"}}, (*bench).reads},
	{[]row{{"Calls of a close and an opening, with 0, 200 and 2,000 other balancers and 15 times as many records", "no more calls"}}, (*bench).crowding},
	{[]row{{"Peak resident memory, both providers linked", "100 MiB"}}, (*bench).memory},
	{[]row{{"Goroutines and live heap, before and after 10,000 watches", "flat"}}, (*bench).watches},
	{[]row{
		{"From process start to ready", "2 s"},
		{"Cloud calls at rest, both kinds Ready", "12 reads a minute, no writes"},
	}, (*bench).restartAndRest},
}

func main() {
	server := flag.String("server", "bin/"+sandbox.ServerName, "the server's binary")
	platforms := flag.String("platforms", "aws,gcp", "the clouds to measure")
	flag.Parse()
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	table := [][]string{{"Measure", "Target"}}
	for _, m := range measures {
		for _, r := range m.rows {
			table = append(table, []string{r.name, r.target})
		}
	}
	for platform := range strings.SplitSeq(*platforms, ",") {
		inSandbox(ctx, sandbox.Options{Server: *server, Platform: platform}, func(b *bench) {
			for i, cell := range b.column(ctx, platform) {
				table[i] = append(table[i], cell)
			}
		})
	}
	printTable(table)
	inSandbox(ctx, sandbox.Options{Server: *server, Platform: "aws", ServerFlags: []string{"-v=6"}}, func(b *bench) { printTable(b.profile(ctx)) })
}

func inSandbox(ctx context.Context, options sandbox.Options, use func(*bench)) {
	options.Dir = must(os.MkdirTemp("", "cloud-ingress-bench"))
	defer os.RemoveAll(options.Dir)
	b := &bench{must(sandbox.Start(ctx, options))}
	defer b.Stop()
	b.createObjects(ctx)
	use(b)
}

func (b *bench) column(ctx context.Context, platform string) []string {
	cells := []string{strings.ToUpper(platform)}
	for _, m := range measures {
		fmt.Fprintf(os.Stderr, "%s: %s\n", platform, m.rows[0].name)
		cells = append(cells, m.take(b, ctx)...)
	}
	return cells
}

func printTable(table [][]string) {
	for i, cells := range table {
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
		if i == 0 {
			fmt.Println(strings.Repeat("|---", len(cells)) + "|")
		}
	}
	fmt.Println()
}

// must panics, so that the deferred calls stop the sandbox.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
