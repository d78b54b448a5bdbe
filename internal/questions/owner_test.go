package questions_test

import (
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"signalproxy/internal/rig"
)

// refusing is a server that gives this status to the token "stranger".
func refusing(status int) setup {
	return setup{onPost: func(w http.ResponseWriter, r *http.Request, _ gjson.Result) bool {
		refused := r.Header.Get("Authorization") == "Bearer stranger"
		if refused {
			w.WriteHeader(status)
		}
		return refused
	}}
}

// postAs sends a message in the agent's session with another token, and returns the status.
func (s *scene) postAs(token string, agent *rig.Raw, message string) int {
	request := agent.Request(http.MethodPost, message)
	request.Header.Set("Authorization", "Bearer "+token)
	return s.Do(request).StatusCode
}

func TestStrangerInTheSessionLeavesTheClaimAlone(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusBadGateway} {
		play(t, refusing(status), func(t *testing.T, s *scene) {
			agent, stream, id := s.askRaw()
			equal(t, "status", s.postAs("stranger", agent, answerTo(id)), status)
			s.want("counting")
			pass(delay)
			equal(t, "status once it is claimed", s.postAs("stranger", agent, answerTo(id)), status)
			s.want("settled")
			equal(t, "answer", stream.Result().Data().Raw, delegated)
		})
	}
}

func TestClientWithARenewedTokenTakesTheClaim(t *testing.T) {
	play(t, setup{}, func(t *testing.T, s *scene) {
		agent, stream, id := s.askRaw()
		s.postAs("renewed", agent, answerTo(id))
		equal(t, "answer", stream.Result().Data().Raw, replied)
		equal(t, "by", s.want("settled").Get("by").Str, "manual")
	})
}
