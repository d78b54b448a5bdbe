package flow

import "signalproxy/internal/preset"

// guessPreset lets a call to a comment tool be understood before the tool list is known, as after a restart: the
// id of the agent's own comment comes only once. Nothing is probed or announced on a guess.
func (c *call) guessPreset() {
	for _, candidate := range c.settings.Candidates {
		if candidate.Match(c.tool, c.request.Field("arguments")).Role != preset.Plain {
			guess := *c.settings
			guess.preset, guess.guessed = candidate, true
			c.settings = &guess
			return
		}
	}
}

// awaitPreset fetches the tool list, if the agent's own hasn't passed, and reports whether the call has a preset.
func (c *call) awaitPreset(patience *patience) bool {
	if c.settings.preset != nil && !c.settings.guessed {
		return true
	}
	fetched := c.f.refreshTools(c.link)
	if c.settings.guessed {
		return true
	}
	if c.settings.undecided() && !patience.await(fetched) {
		late := &call{identity: c.identity, f: c.f, request: c.request, link: c.link, began: c.began, toolCall: toolCall{tool: c.tool}}
		c.f.spawn(func() {
			<-fetched
			if late.adoptPreset() {
				late.visit(true)
			}
		})
		return false
	}
	if !c.adoptPreset() {
		return false
	}
	c.admit()
	return true
}

// adoptPreset reads the call again if a preset has been chosen since it began.
func (c *call) adoptPreset() bool {
	current := c.f.settings.Load()
	if current.preset == nil {
		return false
	}
	c.settings = current
	c.classify()
	return true
}
