package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

const cloudStage, replyStage = "The cloud's SDK and the simulator", "The reply"

// stages sort the server's calls to the host, by "<verb> <path>". The first match counts.
var stages = []struct {
	name  string
	calls *regexp.Regexp
}{
	{"Reading and storing the objects", regexp.MustCompile(`/storedobjects`)},
	{"Taking and freeing the lock", regexp.MustCompile(`/leases/.*-write`)},
	{"The ledger", regexp.MustCompile(`/ledgers`)},
	{"The cluster's facts and the credentials", regexp.MustCompile(`config.openshift.io|/secrets|/configmaps`)},
	{"The admin endpoint, for the lock-out guard", regexp.MustCompile(`^GET .*/(services|events)`)},
	{"Patching three Machines and their set", regexp.MustCompile(`^PATCH .*machine.openshift.io`)},
	{"Reading them, and waiting for the set's operator", regexp.MustCompile(`machine.openshift.io`)},
}

// mark is the end of a call.
type mark struct {
	at    time.Time
	stage string
}

// profile splits the time of a close. Each moment goes to the call that ends next, so the parts add up to the whole.
// The server must log its calls, with -v=6.
func (b *bench) profile(ctx context.Context) [][]string {
	b.adminEndpoint(ctx)
	b.Cloud.Calls().SetLatency(0)
	spent, total := map[string]time.Duration{}, time.Duration(0)
	for range closes {
		start := time.Now()
		took, calls := b.setAPI(ctx, v1alpha1.Internal)
		marks := append(hostMarks(b.Replicas()[0].Log()), mark{start.Add(took), replyStage})
		for _, call := range calls {
			marks = append(marks, mark{call.End, cloudStage})
		}
		slices.SortFunc(marks, func(a, b mark) int { return a.at.Compare(b.at) })
		for last := start; len(marks) > 0 && !marks[0].at.After(start.Add(took)); marks = marks[1:] {
			if m := marks[0]; m.at.After(last) {
				spent[m.stage], last = spent[m.stage]+m.at.Sub(last), m.at
			}
		}
		total += took
		b.setAPI(ctx, v1alpha1.External)
	}

	table := [][]string{{"In a close on AWS, with an active machine set", "Mean time"}}
	add := func(name string, sum time.Duration) {
		table = append(table, []string{name, fmt.Sprintf("%.0f ms", 1000*sum.Seconds()/closes)})
	}
	for _, stage := range stages {
		add(stage.name, spent[stage.name])
	}
	add(cloudStage, spent[cloudStage])
	add(replyStage, spent[replyStage])
	add("In all", total)
	return table
}

var responseLine = regexp.MustCompile(`(?m)^I(\d{4} [\d:.]+) .*"Response" verb="(\w+)" url="([^"]+)"`)

func hostMarks(log string) (marks []mark) {
	for _, line := range responseLine.FindAllStringSubmatch(log, -1) {
		at := must(time.ParseInLocation("2006 0102 15:04:05.000000", fmt.Sprint(time.Now().Year(), " ", line[1]), time.Local))
		for _, stage := range stages {
			if stage.calls.MatchString(line[2] + " " + line[3]) {
				marks = append(marks, mark{at, stage.name})
				break
			}
		}
	}
	return marks
}
