package config

import (
	"encoding/json"
	"strings"
	"testing"
)

// FuzzLoad wants any file to give usable settings, or an error that names the file.
func FuzzLoad(f *testing.F) {
	text, err := ReadFile(example)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(text))
	f.Add(ownPreset)
	for _, bad := range badValues {
		f.Add(bad.key + " = " + bad.value)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cfg, err := Load(file(text, `V=a"b`))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f.toml:") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		for _, candidate := range cfg.Candidates {
			if rate, burst := cfg.Budget(candidate); rate <= 0 || burst < 1 {
				t.Errorf("%s has a rate of %v and a burst of %d", candidate.Name, rate, burst)
			}
			for _, kind := range candidate.Kinds() {
				page, ok := kind.Page(strings.Split(strings.Repeat("7,", len(kind.Scope))+"7", ",")...)
				if !ok || !json.Valid(page.Query("").Arguments) {
					t.Errorf("%s can't list a page of kind %s", candidate.Name, kind.Name())
				}
			}
		}
	})
}
