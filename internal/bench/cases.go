package main

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// A benchCase is one kind of traffic, measured through every target.
type benchCase struct {
	name    string
	dialect dialect
	size    int  // of a reply's body, in bytes
	sse     bool // the upstream answers with an event stream, not JSON
	// everyReplyHasLine makes each call read a page that is new to its agent and has a new comment. The proxy then
	// pays for a probe, a title and a splice on every call.
	everyReplyHasLine bool
	config            string // policies.toml; empty for the defaults
}

// The default rate allows five lines a second, and under full load a probe can take longer than the default wait.
const probeOnEveryCall = `
[probe]
rate = 100000.0
wait = "4s"
`

var cases = []benchCase{
	{name: "json-2KiB", dialect: gitmostLegacy, size: 2 * kib},
	{name: "sse-2KiB", dialect: gitmostLegacy, size: 2 * kib, sse: true},
	{name: "json-1MiB", dialect: gitmostLegacy, size: mib},
	{name: "sse-1MiB", dialect: gitmostLegacy, size: mib, sse: true},
	{name: "json-1MiB-line", dialect: gitmostLegacy, size: mib, everyReplyHasLine: true, config: probeOnEveryCall},
	{name: "sse-1MiB-line", dialect: gitmostLegacy, size: mib, sse: true, everyReplyHasLine: true, config: probeOnEveryCall},
	// This preset must search every result for a line of the upstream's own.
	{name: "sse-2KiB-gitmost", dialect: gitmost, size: 2 * kib, sse: true},
	{name: "sse-1MiB-gitmost", dialect: gitmost, size: mib, sse: true},
}

func selectCases(pattern string) ([]benchCase, error) {
	filter, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-cases: %w", err)
	}
	var selected []benchCase
	var names []string
	for _, c := range cases {
		names = append(names, c.name)
		if filter.MatchString(c.name) {
			selected = append(selected, c)
		}
	}
	if len(selected) == 0 {
		return nil, fmt.Errorf("-cases %q matches none of: %s", pattern, strings.Join(names, ", "))
	}
	return selected, nil
}
