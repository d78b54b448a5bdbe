package intercept

import (
	"go/build"
	"slices"
	"strings"
	"testing"
)

func TestTheTopLevelPackagesImportNothingOfOurs(t *testing.T) {
	for _, name := range []string{"intercept", "probe", "rewrite", "tracker"} {
		found, err := build.ImportDir("../"+name, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range slices.Concat(found.Imports, found.TestImports, found.XTestImports) {
			if strings.HasPrefix(path, "signalproxy/") && path != "signalproxy/"+name {
				t.Errorf("%s imports %s", name, path)
			}
		}
	}
}
