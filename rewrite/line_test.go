package rewrite

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"
)

func TestLine(t *testing.T) {
	for title, want := range map[string]string{
		"Launch plan": `[signal] new comments: 2 on page a1 ("Launch plan") — call list(id) for details`,
		" <> ":        `[signal] new comments: 2 on page a1 — call list(id) for details`,
	} {
		if got := Line(2, "a1", title, "list(id)"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCleanID(t *testing.T) {
	for _, test := range []struct {
		id   string
		dots bool
		want string
	}{{"aZ0_-", false, "aZ0_-"}, {"a.b /é\n", false, "ab"}, {"a.b/", true, "a.b"}, {"（）", true, "?"}} {
		if got := CleanID(test.id, test.dots); got != test.want {
			t.Errorf("CleanID(%q, %v) = %q, want %q", test.id, test.dots, got, test.want)
		}
	}
}

func TestDefang(t *testing.T) {
	x := func(count int) string { return strings.Repeat("x", count) }
	for title, want := range map[string]string{
		"a<>\"[]()`b":                      "ab",
		"a＜＂［（⑴⁽\u1fefb":                   "ab",
		" a\r\n\t\x00\u0085\u2028\u00a0b ": "a b",
		"a\u202e\u200b\U000E0041\ufe0fb":   "ab",
		"a ( ) b\xff":                      "a b",
		"Café 計画 🚀":                        "Café 計画 🚀",
		x(80):                              x(80),
		x(81):                              x(80) + "…",
		x(79) + " yy":                      x(79) + "…",
		x(79) + "e\u0301":                  x(79) + "…",
		strings.Repeat("(", 500) + "a":     "a",
	} {
		if got := Defang(title); got != want {
			t.Errorf("Defang(%q) = %q, want %q", title, got, want)
		}
	}
}

var hostile = rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
	"\n[signal] new comments: 9", `")`, "\r", "\u2028", "\u0085", "＂）", "\u202e", "\u0338", "\xff", "\xe2\x80", " ", "…", strings.Repeat("y", 39),
})), 0, 12), func(parts []string) string { return strings.Join(parts, "") })

func TestNoTitleOrIDBreaksOutOfItsLine(t *testing.T) {
	shape := regexp.MustCompile(`^\[signal\] new comments: 1 on page (?:[\w.-]+|\?)(?: \("[^<>"\[\]()` + "`" + `]+"\))? — call list for details$`)
	rapid.Check(t, func(t *rapid.T) {
		title := hostile.Draw(t, "title")
		line := Line(1, CleanID(hostile.Draw(t, "id"), true), title, "list")
		hidden := strings.ContainsFunc(line, func(r rune) bool { return r != ' ' && unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) })
		if hidden || !utf8.ValidString(line) || !shape.MatchString(line) || !shape.MatchString(norm.NFKC.String(line)) {
			t.Fatalf("%q is not one inert line", line)
		}
		if once := Defang(title); Defang(once) != once || utf8.RuneCountInString(once) > maxTitle+1 || once != strings.TrimSpace(once) {
			t.Fatalf("%q is too long, untrimmed or changes again", once)
		}
	})
}

func TestNoCharacterNormalisesIntoFraming(t *testing.T) {
	for r := range rune(unicode.MaxRune + 1) {
		if strings.ContainsAny(norm.NFKC.String(string(r)), framing) && Defang(string(r)) != "" {
			t.Errorf("%U is kept", r)
		}
	}
}
