package preset

import "testing"

func TestBuiltInPresetsHaveNoSlipsOnAServerThatOnlyLists(t *testing.T) {
	presets, err := Builtin()
	if err != nil {
		t.Fatal(err)
	}
	for name, p := range presets {
		p.Compile(name)
		for _, kind := range p.Kinds() {
			tools, arguments := []string{kind.List.Tool}, []string{"query"}
			if slips := p.Slips(tools, arguments); len(slips) > 0 {
				t.Errorf("%s: %v", name, slips)
			}
			kind.NewPage.Tools = append(kind.NewPage.Tools, "added:method=create")
			if slips := p.Slips(tools, arguments); len(slips) != 1 || slips[0].Text != "the upstream lacks added" {
				t.Errorf("%s, with a tool of the user's: %v", name, slips)
			}
		}
	}
}

func TestAnIntegerIDIsShownAsOne(t *testing.T) {
	kind := &Kind{Scope: []string{"repo"}, Format: "{repo}#{id}", Normalize: map[string]string{"repo": "lower", "id": "integer"}}
	for _, kind.Dots = range []bool{false, true} {
		if page, _ := kind.Page("Site", "42.0"); page.Label != "Site#42" {
			t.Errorf("with dots %v, the label is %q", kind.Dots, page.Label)
		}
	}
}
